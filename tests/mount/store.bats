#!/usr/bin/env bats
# The cache on disk: its faults, `acctfs check`, backups and salvage.
# shellcheck disable=SC2030,SC2031 # One test has a $CACHE of its own.

load helpers

GOOD=$CLUSTER_DIR/good

billing_s() {
    json "$MNT/all/usage.json" .tres_seconds.billing
}

# By SQL, from Slurm's own rows. All are finished: waiting ones have no start.
expected_billing_s() {
    sql "select sum((time_end - time_start) * regexp_substr(tres_alloc, '(?<=,5=)[0-9]+')) from (
        select time_start, time_end, tres_alloc from sol_job_table union all
        select time_start, time_end, tres_alloc from luna_job_table) as runs where time_start > 0"
}

assert_mount_is_right() {
    wait_current
    assert_equal "$(billing_s)" "$(expected_billing_s)"
}

check() {
    bounded acctfs -o "cache_dir=$CACHE" check "$@"
}

alter_cache() {
    "$BUILD/tests/cache/alter-cache" "$CACHE" "$@"
}

try_mount() {
    mkdir -p "$CLUSTER_DIR/other"
    bounded acctfs -f -o "cache_dir=$1" "$CLUSTER_DIR/other"
}

setup_file() {
    load_history --jobs 400 --no-rollup
    insert_job id_job=900 job_name=the-one-to-spoil time_start=2025-01-10T10:00 \
        time_end=2025-01-10T11:00 step id_step=batch user_sec=59
    insert_job id_job=901 time_start=2025-01-11T10:00 time_end=2025-01-11T12:00
    mount_acctfs
    wait_current
    unmount_acctfs
    cp -a "$CACHE" "$GOOD"
}

setup() {
    rm -rf "$CACHE"
    cp -a "$GOOD" "$CACHE"
}

teardown() {
    ! is_mounted || unmount_acctfs
    check_diagnostics
}

flip_a_bit_of_job_900() {
    local offset
    grep -abo the-one-to-spoil "$CACHE/data.mdb" | cut -d: -f1 | while read -r offset; do
        printf u | dd of="$CACHE/data.mdb" bs=1 seek="$offset" conv=notrunc status=none
    done
}

# The damaged file must be kept as it was, and the mount must come up right without it.
assert_set_aside() {
    local before
    before=$(cksum <"$CACHE/data.mdb")
    assert_fails 'is damaged' check
    expect_diagnostic 'is damaged'
    mount_acctfs
    assert_mount_is_right
    assert_equal "$(cat "$CACHE"/damaged-*/data.mdb | cksum)" "$before"
    assert_match "$(acctfs_log)" "kept in $(echo "$CACHE"/damaged-*)"
    assert_match "$(bounded cat "$MNT/status")" "$(echo "$CACHE"/damaged-*)"
}

@test "a truncated cache is set aside and filled again" {
    truncate --size=20000 "$CACHE/data.mdb"
    assert_set_aside
}

@test "a cache in which check has found a flipped bit is set aside and filled again" {
    flip_a_bit_of_job_900
    assert_set_aside
}

@test "damage under a running mount gives errors, not a crash or another number" {
    expect_diagnostic 'damaged|Bad message'
    # After a start that has verified all of the cache, damage causes no restart for a while.
    echo test >"$CACHE/suspect"
    mount_acctfs
    wait_current
    flip_a_bit_of_job_900
    assert_fails 'Input/output error|Bad message' bounded cat "$MNT/all/jobs/900/info"
    assert_equal "$(field "$MNT/all/jobs/901/billing" Charge)" '2.0000 billing-hours'

    truncate --size=8192 "$CACHE/data.mdb"
    assert_fails 'Input/output error|Bad message' bounded cat "$MNT/users/ben/usage"
    assert_match "$(bounded cat "$MNT/status")" $'Jobs: unknown.*\nDamage: '
    assert_equal "$(field "$MNT/status" State), $(field "$MNT/status" Cause)" 'stale, the cache is damaged'
}

@test "a read that meets damage makes the daemon heal the cache" {
    expect_diagnostic 'damaged|Bad message'
    mount_acctfs
    wait_current
    flip_a_bit_of_job_900
    # The sync may have met the damage first, and the cache be whole again already.
    refute_match "$(may_fail bounded cat "$MNT/all/jobs/900/info" 2>&1)" uhe-one-to-spoil
    wait_until field_matches "$MNT/status" 'Set aside' damaged-
    assert_mount_is_right
    assert_match "$(bounded cat "$MNT/all/jobs/900/info")" the-one-to-spoil
    ! daemon_exited acct || fail "acctfs exited"
}

@test "after a crash, the start verifies the whole cache" {
    expect_diagnostic 'is damaged'
    ulimit -c 0
    ASAN_OPTIONS=${ASAN_OPTIONS-}:handle_sigbus=0 TSAN_OPTIONS=${TSAN_OPTIONS-}:handle_sigbus=0 \
        UBSAN_OPTIONS=${UBSAN_OPTIONS-}:handle_sigbus=0 mount_acctfs
    kill_daemon acct BUS
    flip_a_bit_of_job_900
    mount_acctfs
    assert_match "$(field "$MNT/status" 'Set aside')" damaged-
    assert_mount_is_right
}

# LMDB waits for a lock on its lock file. That stands for the time that a large cache takes.
@test "during a long verification systemd is told to wait, and SIGTERM ends it" {
    local notified=$CLUSTER_DIR/notified
    echo test >"$CACHE/suspect"
    start_daemon listener "$BUILD/tests/node/listen" "$notified.socket" "$notified"
    # shellcheck disable=SC2016 # A Perl program. It takes F_WRLCK (1) on the whole file.
    start_daemon locker perl -MFcntl -e 'open(my $file, ">>", shift) or die;
        fcntl($file, F_SETLK, my $lock = pack("s x62", 1)) or die; warn "locked"; sleep' \
        "$CACHE/lock.mdb"
    wait_until grep -q locked "$(daemon_file locker).log"
    wait_until test -S "$notified.socket"

    mkdir -p "$MNT"
    NOTIFY_SOCKET=$notified.socket start_daemon acct acctfs -f -o "cache_dir=$CACHE" "$MNT"
    wait_until prints_match '(WATCHDOG=1.EXTEND_TIMEOUT_USEC=[1-9].*){2}' cat "$notified"
    stop_daemon acct
    refute_grep READY "$notified"
    [[ -s $CACHE/suspect ]]
    kill_daemon locker
    kill_daemon listener
}

@test "a cache of a newer format is refused and left as it is" {
    alter_cache format 2
    cp "$CACHE/data.mdb" "$BATS_TEST_TMPDIR/before"
    assert_fails '^acctfs: the cache in .* was written by a newer acctfs' try_mount "$CACHE"
    assert_fails 'newer acctfs' check
    cmp "$CACHE/data.mdb" "$BATS_TEST_TMPDIR/before"
    assert_equal "$(cd "$CACHE" && echo *)" "$(cd "$GOOD" && echo *)"
}

@test "a cache in use is refused, and its user goes on" {
    mount_acctfs
    assert_fails '^acctfs: the cache folder .* is in use by another acctfs' try_mount "$CACHE"
    assert_fails 'in use' check salvage "$GOOD"
    assert_mount_is_right
}

# No NFS server is at hand. FUSE, as with sshfs, is on the same list.
@test "a cache on a network filesystem is refused" {
    mount_acctfs
    assert_fails 'is on a network filesystem \(FUSE\); set cache_dir' try_mount "$MNT/cluster"
}

@test "a cache directory of another user is refused, and one's own is made private" {
    chown ana "$CACHE"
    assert_fails 'belongs to another user' try_mount "$CACHE"
    chown root "$CACHE"
    chmod 755 "$CACHE"
    mount_acctfs
    assert_equal "$(stat -c %a "$CACHE")" 700
}

@test "a directory that serves others is refused, and keeps its mode" {
    local data=$BATS_TEST_TMPDIR/data
    install -d -m 755 "$data" "$data/project"
    assert_fails 'is shared; name a folder within it' try_mount "$data"
    assert_equal "$(stat -c %a "$data") $(ls "$data")" '755 project'
}

@test "on a full disk the cache is served, and catches up once there is room" {
    local disk=$CLUSTER_DIR/small before
    mkdir "$disk"
    mount -t tmpfs -o size=16m none "$disk"
    local CACHE=$disk/cache
    mkdir "$CACHE"
    mdb_copy -c "$GOOD" "$CACHE" # Leaves no free page inside the file.
    cp "$GOOD/lock.mdb" "$CACHE"
    before=$(expected_billing_s)
    assert_fails 'No space' dd if=/dev/zero of="$disk/filler" bs=4k
    assert_fails 'No space left' try_mount "$disk/new"

    expect_diagnostic 'No space left'
    mount_acctfs
    assert_equal "$(billing_s)" "$before"
    insert_job id_job=500001 time_start=$((EPOCHSECONDS - 60)) "time_end=$EPOCHSECONDS"
    wait_until bounded grep -q 'No space left' "$MNT/status"
    assert_equal "$(field "$MNT/all/jobs/901/billing" Charge)" '2.0000 billing-hours'
    assert_match "$(check)" 'State: whole'

    rm "$disk/filler"
    wait_until json_true "$MNT/all/usage.json" ".tres_seconds.billing == $(expected_billing_s)"
    unmount_acctfs
    sql 'delete from sol_job_table where id_job = 500001'
}

@test "check agrees with slurmdbd while mounted" {
    local printed rows
    mount_acctfs
    wait_current
    printed=$(check 2025)
    rows=$(sql 'select (select count(*) from sol_job_table where time_end) +
        (select count(*) from luna_job_table where time_end)')
    assert_match "$printed" "Runs in slurmdbd: $rows"$'\nMissing: 0\nDifferent: 0\n'
    assert_match "$printed" 'Only in the cache: 0 '
}

@test "check names a missing job and a changed one" {
    alter_cache remove 900@sol
    sql "update sol_job_table set \`partition\` = 'gpu' where id_job = 901"
    run check 2025-01
    sql "update sol_job_table set \`partition\` = 'cpu' where id_job = 901"
    assert_equal "$status" 1
    assert_match "$output" "job 900@sol, submitted at @$(epoch 2025-01-10T10:00), is missing"
    assert_match "$output" 'job 901@sol, [^,]*, differs in partition'
    assert_match "$output" $'Runs in slurmdbd: 2\nMissing: 1\nDifferent: 1'
    check 2025-02..
}

@test "check refuses what it cannot do, and makes nothing" {
    assert_fails '"soon" is not a period' check soon
    assert_fails usage check 2024 2025
    assert_fails 'cannot read .*data.mdb' check salvage "$CLUSTER_DIR"
    rm -r "$CACHE"
    assert_fails 'there is no cache in' check
    [[ ! -e $CACHE ]]
}

@test "a backup made while mounted restores a job that slurmdbd has purged, and so does salvage" {
    local backup=$BATS_TEST_TMPDIR/backup total
    total=$(expected_billing_s)
    mount_acctfs
    mkdir -m 700 "$backup"
    bounded mdb_copy -c "$CACHE" "$backup"
    unmount_acctfs
    sql 'delete from sol_job_table where id_job = 901'
    assert_match "$(CACHE=$backup check 2025-01)" 'Only in the cache: 1 '
    CACHE=$backup mount_acctfs
    assert_equal "$(billing_s)" "$total"
    unmount_acctfs

    flip_a_bit_of_job_900
    assert_set_aside
    assert_equal "$(billing_s)" $((total - 7200))
    unmount_acctfs
    assert_match "$(check salvage "$CACHE"/damaged-*)" $'Runs added: 1\n'
    mount_acctfs
    assert_equal "$(billing_s)" "$total"
}
