#!/usr/bin/env bats
# The site's files: with errors, and on a filesystem that hangs. That filesystem is a second acctfs,
# whose daemon is stopped.

load helpers

setup_file() {
    # At exit, LeakSanitizer would wait for the threads that hang in a filesystem.
    export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
    export DIR=$BATS_FILE_TMPDIR FROZEN=$CLUSTER_DIR/frozen
    export CONF=$DIR/acctfs.conf JOB=$MNT/all/jobs/900/job.json
    printf '%s\n' 'price = 1' 'ledger = ledger' 'carbon = grid' 'inventory = nodes' >"$CONF"
    printf '%s\n' date,account,amount 2025-01-01,chem,100 >"$DIR/ledger.csv"
    printf '%s\n' time,g/kWh '2025-03-01 10:00,100' >"$DIR/grid.csv"
    printf '%s\n' node,serial g1,S417 >"$DIR/nodes.csv"
    point_at_disk ledger grid nodes
    insert_job id_job=900 time_start=2025-03-01T10:00 time_end=2025-03-01T11:00 \
        tres_alloc=cpu=32,mem=1024,node=1,billing=32,energy=3600000
    MNT=$FROZEN CACHE=$CACHE-frozen mount_acctfs
    mount_acctfs -c "$CONF"
    wait_current
}

teardown() {
    kill -CONT "$(daemon_pid frozen)"
    check_diagnostics
}

# point NAME TARGET: `ln -f` would look at the target, and hang.
point() {
    ln -s "$2" "$DIR/new-link"
    bounded mv -T "$DIR/new-link" "$DIR/$1"
}

point_at_disk() {
    for name; do point "$name" "$name.csv"; done
}

point_at_frozen() {
    kill -STOP "$(daemon_pid frozen)"
    wait_until is_stopped "$(daemon_pid frozen)"
    for name; do point "$name" "$FROZEN/$name-$RANDOM"; done
}

is_stopped() {
    refute_match "$(ps -L -o state= -p "$1")" '[^T[:space:]]'
}

status_says() {
    assert_match "$(bounded cat "$MNT/status" | tr -s ' \n' ' ')" "$1"
}

status_lacks() {
    refute_match "$(bounded cat "$MNT/status")" "$1"
}

@test "a bad ledger is named without its cells, and the last good one stays" {
    echo '2025-01-02,arts,77 kr' >>"$DIR/ledger.csv"
    wait_until status_says 'Ledger refused: ledger [^ ]*/ledger: line 3: amount: the cell is not a number'
    status_says 'Ledger: 1 line in force'
    status_lacks '77 kr'
    wait_until grep -q 'line 3: amount: "77 kr" is not a number' "$(daemon_file acct).log"
    assert_fails 'line 3: amount: "77 kr"' bounded "$BUILD/acctfs" sync -c "$CONF" -o "cache_dir=$CACHE-new"

    sed -i 's/ kr//' "$DIR/ledger.csv"
    wait_until status_says 'Ledger: 2 lines in force'
    status_lacks 'Ledger refused'
}

@test "files that hang hold up no other file, no reader, no sync and no reload" {
    point_at_frozen ledger nodes
    wait_until status_says 'Ledger refused: [^:]*: its filesystem does not answer'
    wait_until status_says 'Inventory refused: [^:]*: its filesystem does not answer'
    status_says 'Last error: [^ ]* [^:]*: its filesystem does not answer.*Ledger: 2 lines in force'

    assert_match "$(wait_output bounded cat "$MNT/cluster/partitions/gpu")" S417
    assert_match "$(wait_output bounded cat "$MNT/cluster/nodes")" g1
    assert_equal "$(field "$MNT/accounts/chem/balance" Account)" chem
    sed -i 's/,100$/,200/' "$DIR/grid.csv"
    wait_until json_true "$JOB" '.co2_g == 200'
    wait_job "$(run_job ana --wrap true)" COMPLETED

    point_at_frozen grid
    sed -i 's/^price = 1/price = 2/' "$CONF"
    kill -HUP "$(acctfs_pid)"
    wait_until json_true "$JOB" '.cost == 64 and .co2_g == 200'
    status_says 'Ledger: 2 lines in force'
}

@test "files that hang hold up no unmount, no new mount and no doctor, and are read once they answer" {
    point_at_frozen ledger grid nodes
    wait_until status_says 'Carbon file refused: [^:]*: its filesystem does not answer'
    remount_acctfs -c "$CONF"
    wait_until status_says 'Ledger refused: [^:]*: its filesystem does not answer'
    json_true "$JOB" '.cost > 0 and .co2_g == null'
    assert_fails 'FAIL +inventory .*answer' bounded "$BUILD/acctfs" doctor -o "inventory=$FROZEN/other"

    point_at_disk ledger grid nodes
    kill -CONT "$(daemon_pid frozen)"
    wait_until json_true "$JOB" '.co2_g == 200'
    wait_until status_lacks '(file|Inventory|Ledger) refused'
    status_says 'Ledger: 2 lines in force'
}

# No server is needed, since no query gets as far as connecting.
@test "a token, a CA file and a configuration that hang show in status, and hold up no unmount" {
    expect_diagnostic 'keeping the old configuration'
    printf '%s\n' '[prometheus]' 'url = https://127.0.0.1:9090' 'token_file = token' \
        'ca_file = ca' >"$DIR/linked.conf"
    echo opensesame >"$DIR/token.txt"
    point conf linked.conf
    point_at_frozen token ca
    remount_acctfs -c "$DIR/conf"
    wait_until status_says 'Prometheus error: token_file: its filesystem does not answer'

    point_at_frozen conf
    kill -HUP "$(acctfs_pid)"
    wait_until status_says 'New configuration refused: its filesystem does not answer'

    point conf linked.conf
    point token token.txt
    kill -HUP "$(acctfs_pid)"
    wait_until status_says 'Prometheus error: ca_file: its filesystem does not answer'
    status_lacks 'configuration refused'
    unmount_acctfs
}

@test "an ordinary user can mount although the ledger is private" {
    local MNT=$CLUSTER_DIR/own CACHE=$CACHE-own
    install -m 600 "$DIR/ledger.csv" "$CLUSTER_DIR/private.csv"
    AS_USER=ana mount_acctfs -o "ledger=$CLUSTER_DIR/private.csv"
    wait_until prints_match 'Warning: the ledger has not been read' as ana cat "$MNT/accounts/chem/balance"
}
