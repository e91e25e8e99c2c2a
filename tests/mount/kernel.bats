#!/usr/bin/env bats
# What the kernel caches, what it is told to drop, and what ordinary tools see.

load helpers

setup_file() {
    load_history --jobs 1200 --no-rollup
    echo 'price = 1' >"$CLUSTER_DIR/acctfs.conf"
    mount_acctfs -c "$CLUSTER_DIR/acctfs.conf"
    wait_current
    # The waiting remainder of an array is not finished, and changes with the clock.
    export FINISHED=$MNT/all/state=finished/jobs
}

counts_logged() {
    acctfs_log | grep -c 'requests from the kernel' || true
}

more_counts_than() {
    (($(counts_logged) > $1))
}

requests() {
    local before
    before=$(counts_logged)
    kill -USR1 "$(acctfs_pid)"
    wait_until more_counts_than "$before"
    acctfs_log | awk '/requests from the kernel/ { count = $2 } END { print count }'
}

# grep_costs_under LIMIT
grep_costs_under() {
    local before
    before=$(requests)
    bounded grep -r 'CPU Efficiency' "$FINISHED" | sort >"$BATS_TEST_TMPDIR/found"
    (($(requests) - before < $1)) || fail "$(($(requests) - before)) requests"
}

@test "a first grep -r costs under two requests a file, and a later one none" {
    jobs=$(json "$FINISHED/../usage.json" .jobs)
    ((jobs > 1000))
    grep_costs_under $((2 * 6 * jobs))
    assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/found")" "$jobs"
    mv "$BATS_TEST_TMPDIR"/{found,first}

    # The kernel may reclaim a page at any time, and some hosts make it do so all the time.
    grep_costs_under "$jobs"
    wait_until grep_costs_under 1
    cmp "$BATS_TEST_TMPDIR"/{found,first}
}

@test "the files that a walker leaves in the kernel equal those that are read one by one" {
    view=$MNT/all/job=100001..100020/state=finished
    jobs=$(json "$view/usage.json" .jobs)
    ((jobs > 5))
    bounded grep -r 'CPU Efficiency' "$view/jobs" >"$BATS_TEST_TMPDIR/found"
    bounded cp -r "$view/jobs" "$BATS_TEST_TMPDIR/copy"
    for file in "$BATS_TEST_TMPDIR"/copy/*/*; do
        bounded cmp "$file" "$MNT/all/jobs/${file#*/copy/}"
    done
}

@test "the files that a glob leaves in the kernel equal those that are read one by one" {
    view=$MNT/all/job=100021..100040/state=finished
    # shellcheck disable=SC2016 # The inner shell expands it.
    bounded bash -c 'cd "$0" && cat -- */eff' "$view/jobs" >"$BATS_TEST_TMPDIR/globbed"
    mapfile -t ids < <(bounded ls "$view/jobs")
    ((${#ids[@]} > 5))
    for id in "${ids[@]}"; do
        bounded cat "$MNT/all/jobs/$id/eff"
    done | cmp - "$BATS_TEST_TMPDIR/globbed"
}

@test "cp, tar and rsync copy true contents" {
    view=$MNT/all/job=100001,100002,100003
    cd "$BATS_TEST_TMPDIR"
    bounded cp -r "$view" by-cp
    bounded rsync -r "$view/" by-rsync
    mkdir by-tar
    bounded tar -C "$view" -c . | tar -C by-tar -x
    for copy in by-cp by-rsync by-tar; do
        bounded diff -r "$view/jobs" "$copy/jobs"
        bounded cmp "$view/export/jobs.tsv" "$copy/export/jobs.tsv"
        assert_equal "$(jq .jobs "$copy/usage.json")" "$(bounded ls "$view/jobs" | wc -l)"
        assert_equal "$(bounded find "$copy" -type f -empty)" ''
    done
}

@test "a file's size is its length, and a job's time is its end" {
    id=$(run_job ana --wrap true)
    wait_job "$id" COMPLETED
    # Through one descriptor, since the use of its steps may still arrive.
    for file in "$MNT/users/ana/jobs/$id"/* "$MNT/README"; do
        # shellcheck disable=SC2016 # The inner shell expands it.
        read -r size length < <(bounded sh -c 'exec <"$0"; echo $(stat -c %s -) $(cat | wc -c)' "$file")
        ((length > 0))
        assert_equal "$size" "$length"
    done
    end=$(date -d "$(sacct_field "$id" end)" +%s)
    assert_equal "$(bounded stat -c %Y "$MNT/users/ana/jobs/$id"{,/eff} | sort -u)" "$end"
}

@test "a cached listing gains a new job, and a job leaves the view of running ones" {
    bounded ls "$MNT/users/ben/jobs" "$MNT/accounts/science/jobs" "$MNT/users/ben/running/jobs"
    id=$(submit ben --wrap 'sleep 3600')
    listed() { bounded ls "$1" | grep -qx "$id"; }
    for view in users/ben accounts/science users/ben/running; do
        wait_until listed "$MNT/$view/jobs"
    done
    bounded ls "$MNT/users/ben/jobs/$id" | grep -qx top
    is_denied() { assert_fails 'Permission denied' as "$@"; }
    as ben cat "$MNT/users/ben/jobs/$id/top"
    is_denied ana cat "$MNT/users/ben/jobs/$id/top"

    scancel "$id"
    wait_job "$id" CANCELLED
    wait_until assert_fails 'No such file' bounded ls "$MNT/users/ben/running/jobs/$id"
    wait_until prints '' bounded ls "$MNT/users/ben/running/jobs"
    lacks_top() { refute_match "$(bounded ls "$MNT/users/ben/jobs/$id")" top; }
    wait_until lacks_top
}

@test "a period that was listed before it began gains its jobs" {
    insert_job id_job=901 user=otto state=RUNNING time_start=2025-03-01T10:00 time_end=0
    wait_job 901 RUNNING
    begins=$((EPOCHSECONDS + 2))
    shows_it() { assert_equal "$(bounded ls "$MNT/all/job=901/@$begins../jobs")" 901; }
    has_begun() { ((EPOCHSECONDS > begins)); }
    bounded ls "$MNT/all/job=901/@$begins../jobs"
    wait_until has_begun
    wait_until shows_it
}

@test "an open file keeps its version, and a new reader gets the new one" {
    view=$MNT/users/cleo
    jobs=$(json "$view/usage.json" .jobs)
    exec {held}<"$view/usage.json"
    head=$(bounded dd bs=1 count=20 status=none <&"$held" && echo .)

    run_job cleo --wrap true
    wait_until json_true "$view/usage.json" ".jobs == $jobs + 1"
    # Without its pages the kernel has to ask for the old version again.
    bounded dd iflag=nocache count=0 status=none <&"$held"
    assert_equal "$(jq .jobs <<<"${head%.}$(bounded cat <&"$held")")" "$jobs"
}

@test "a changing file read a few bytes at a time is never torn" {
    versions() { jq --slurp 'map(.jobs) | unique | length' "$BATS_TEST_TMPDIR/all"; }
    for ((round = 0, seen = 0; round < 500 && seen < 3; round++)); do
        submit dan --job-name=changing --wrap true
        for _ in {1..20}; do
            bounded dd if="$MNT/users/dan/name=changing/usage.json" bs=7 status=none
        done >>"$BATS_TEST_TMPDIR/all"
        seen=$(versions)
    done
    ((seen >= 3))
}

@test "a new price reaches cached files, even one held open, and a bad configuration does not" {
    insert_job id_job=900 user=ana state=COMPLETED time_start=2025-03-01T10:00 \
        time_end=2025-03-01T12:00 tres_alloc=cpu=4,node=1,billing=4
    file=$MNT/users/ana/jobs/900/billing
    wait_until field_matches "$file" Cost '^8.00'
    exec {held}<"$file"

    echo 'price = 3' >"$CLUSTER_DIR/acctfs.conf"
    kill -HUP "$(acctfs_pid)"
    wait_until field_matches "$file" Cost '^24.00'

    expect_diagnostic 'keeping the old configuration'
    echo 'price = cheap' >"$CLUSTER_DIR/acctfs.conf"
    kill -HUP "$(acctfs_pid)"
    refused() { acctfs_log | grep 'keeping the old configuration.*price'; }
    wait_until refused
    field_matches "$MNT/all/jobs/900/billing" Cost '^24.00'
}

@test "the named links lead to their periods, and a recursive walk ends" {
    # The day may turn between a link and the date.
    links_are_right() {
        assert_equal "$(bounded readlink "$MNT"/all/{this-year,this-month,last-month,2025/today} | xargs)" \
            "$(date '+%Y %Y-%m') $(date -d "$(date +%Y-%m-15) -1 month" +%Y-%m) $(date +%F)"
    }
    wait_until links_are_right
    refute_match "$(bounded ls "$MNT/all/2025")" today
    assert_equal "$(bounded realpath "$MNT"/users/ana/accounts/* | xargs)" "$MNT/accounts/chem $MNT/accounts/physics"
    bounded find -L "$MNT/users/otto" -name usage
}

@test "wrong names get the documented errors" {
    assert_fails 'No such file' bounded ls "$MNT/users/nobody-at-all"
    assert_fails 'No such file' bounded ls "$MNT/accounts/nothing"
    wait_until assert_fails 'No such file' bounded ls "$MNT/all/jobs/4000000"
    assert_fails 'No such file' bounded ls "$MNT/all/usages"
    assert_fails 'No such file' bounded ls "$MNT/all/2025/balance"
    assert_fails 'Invalid argument' bounded ls "$MNT/all/2025-13"
    assert_fails 'Invalid argument' bounded ls "$MNT/all/colour=red"
    assert_equal "$(bounded ls "$MNT/all/user=nobody-at-all/jobs")" ''
}

@test "nothing can be written, even by root" {
    cd "$MNT/all"
    for command in 'touch 2025/eff' 'mkdir 2025/new' 'rm usage' 'mv usage eff' 'ln -s usage new' \
        'ln usage new' 'chmod 777 usage' 'chown ana usage' 'truncate -s 0 usage' 'rmdir export'; do
        # shellcheck disable=SC2086 # Each is a command with its arguments.
        assert_fails 'Read-only file system' bounded $command
    done
}
