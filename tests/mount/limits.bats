#!/usr/bin/env bats
# One user who asks for too much is refused, and the others are still served.
# shellcheck disable=SC2030,SC2031 # Some tests have a mount of their own.

load helpers

setup_file() {
    load_history --jobs 3000 --no-rollup
    mount_acctfs -o visibility=open
    wait_current
    ulimit -n 8192
}

@test "more views than a user may hold can be opened one after another, and displace nobody" {
    as otto stat "$MNT/users/cora"
    cd "$MNT/users/cora"
    as cora cat usage
    # shellcheck disable=SC2016 # The inner shell expands these.
    BOUND_S=400 as otto bash -c 'for ((n = 1; n <= 20000; n++)); do
        : <"$1/all/job=$n" || exit; done' - "$MNT"
    assert_equal "$(readlink /proc/self/cwd)" "$MNT/users/cora"
}

# hold_open USER PATH: opens PATH, with each number for N, until that is refused.
hold_open() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    start_daemon "opener-$1" cluster as "$1" bash -c 'ulimit -n 8192
        for ((n = 1; n <= 5000; n++)); do exec {fd}<"${1//@N/$n}" || break; done
        echo "held $((n - 1))"; exec sleep 3600' - "$2"
    has_stopped() { daemon_log "opener-$1" | grep '^held'; }
    wait_until 400 has_stopped "$1"
    assert_match "$(daemon_log "opener-$1")" 'Too many open files.held 409[0-6]'
}

@test "a user who holds 4,096 views open is refused more, until they let go; others never are" {
    hold_open dan "$MNT/users/dan/job=@N/usage"
    as ana cat "$MNT/all/array=9999/usage"
    kill_daemon opener-dan
    # All of them are given back, so that the same can be done again.
    wait_until as dan cat "$MNT/all/array=8888/usage"
    # shellcheck disable=SC2016 # The inner shell expands these.
    BOUND_S=400 as dan bash -c 'for ((n = 1; n <= 3000; n++)); do
        exec {fd}<"$1/users/dan/array=$n" || exit; done' - "$MNT"
}

@test "a user who has held a job's files open in 4,096 views can open new views afterwards" {
    hold_open ben "$MNT/all/@@N../jobs/100001/info"
    kill_daemon opener-ben
    wait_until as ben cat "$MNT/all/array=7777/usage"
}

@test "views beyond those that are watched for a user still follow their jobs" {
    insert_job id_job=700 user=cleo state=RUNNING time_start=2025-03-01T10:00 time_end=0
    wait_job 700 RUNNING
    as cleo stat "$MNT"/users/cleo/@{1..40}../jobs
    view=$MNT/users/cleo/job=700,701/state=finished/jobs
    assert_equal "$(as cleo ls "$view")" ''
    sql "update sol_job_table set state = 3, time_end = $EPOCHSECONDS where id_job = 700"
    wait_until prints 700 as cleo ls "$view"
    assert_match "$(as cleo cat "$view/700/info")" COMPLETED
    bounded sacctmgr -i modify job where jobid=700 set comment=changed-later
    wait_until as cleo grep changed-later "$view/700/info"
}

@test "a user who holds many large files open loses their own oldest, and nobody else's" {
    exec {mine}<"$MNT/all/export/jobs.jsonl"
    # shellcheck disable=SC2016 # The inner shell expands these.
    BOUND_S=400 run as otto bash -c 'exec {first}<"$1/all/2001../export/jobs.tsv"
        for ((n = 1; n <= 270; n++)); do exec {fd}<"$1/all/@$n../export/jobs.tsv" || exit 2; done
        wc -l <&"$fd"; cat <&"$first"' - "$MNT"
    jobs=$(json "$MNT/all/usage.json" .jobs)
    assert_equal "${lines[0]}" $((jobs + 1))
    assert_match "${lines[1]}" 'Stale file handle'
    assert_equal "$(bounded wc -l <&"$mine")" "$jobs"
    (($(bounded ls "/proc/$(acctfs_pid)/fd" | wc -l) < 100))
}

@test "on a small disk, one user's large files make room for another's" {
    local disk=$CLUSTER_DIR/small lines
    mkdir "$disk"
    mount -t tmpfs -o size=300m none "$disk"
    local MNT=$MNT-small CACHE=$disk/cache
    mount_acctfs -o visibility=open
    wait_current
    lines=$(bounded wc -l <"$MNT/all/export/jobs.jsonl")
    (($(as otto stat -c %s "$MNT"/all/@{1..30}../export/jobs.jsonl | jq --slurp add) > 50000000))
    assert_equal "$(as ana cat "$MNT/all/@31../export/jobs.jsonl" | wc -l)" "$lines"

    fallocate -l 100M "$disk/filler"
    assert_fails 'No space' as ana cat "$MNT/all/@32../export/jobs.jsonl"
    unmount_acctfs
    umount "$disk"
}

@test "one user's endless unknown ids do not keep another's from being looked up" {
    # shellcheck disable=SC2016 # The inner shell expands these.
    start_daemon asker cluster as otto bash -c 'for ((n = 5000000; ; n++)); do
        [[ ! -e $1/all/jobs/$n ]] || echo "found $n"; done' - "$MNT"
    for id in {100001..100020}; do
        as ana cat "$MNT/all/job=$id/export/jobs.tsv" >/dev/null
    done
    as ana cat "$MNT/all/jobs/100001/eff"
    wait_until assert_fails 'No such file' as ana cat "$MNT/all/jobs/4000000/eff"
    ! daemon_exited asker || fail "the lookups had stopped"
    kill_daemon asker
    assert_equal "$(daemon_log asker)" ''
}

@test "a job with thousands of steps has all its files" {
    insert_job id_job=710 user=otto state=RUNNING time_start=2025-03-01T10:00 time_end=0 step
    sql "create temporary table step select * from sol_step_table where job_db_inx =
            (select job_db_inx from sol_job_table where id_job = 710);
        alter table step drop id_step;
        set @columns = (select group_concat('\`', column_name, '\`' order by ordinal_position)
            from information_schema.columns where table_name = 'sol_step_table'
            and column_name != 'id_step');
        execute immediate concat('insert into sol_step_table (id_step, ', @columns,
            ') select seq, step.* from step, seq_1_to_2999')"
    job=$MNT/users/otto/jobs/710
    wait_until json_true "$job/job.json" '[.steps[].id | tonumber] | sort == [range(3000)]'
    assert_equal "$(bounded ls "$job" | xargs)" 'billing eff energy.json info job.json nodes top'
    bounded cp -r "$job" "$BATS_TEST_TMPDIR/copy"
    assert_equal "$(jq '.steps | length' "$BATS_TEST_TMPDIR/copy/job.json")" 3000
    assert_equal "$(json "$MNT/users/otto/job=710/export/jobs.jsonl" '.steps | length')" 3000
}

@test "readers of slow files outlive Ctrl-Z, and end when they are killed" {
    # shellcheck disable=SC2016 # The inner shell expands these.
    as ana bash -c 'dd if="$1/all/@1../export/jobs.jsonl" of=/dev/null status=none & reader=$!
        while kill -STOP $reader && kill -CONT $reader; do sleep 0.01; done 2>/dev/null &
        wait $reader' - "$MNT"
    # shellcheck disable=SC2016 # The inner shell expands these.
    as ana bash -c 'for n in {101..200}; do cat "$1/all/@$n../export/jobs.jsonl" >/dev/null & done
        cat "$1/all/@100../usage" >/dev/null
        kill -KILL $(jobs -p); wait' - "$MNT" 2>/dev/null
    as ana cat "$MNT/all/@201../usage"
}

@test "a request that an invalidation waits for goes ahead of its user's others" {
    local conf=$BATS_TEST_TMPDIR/acctfs.conf MNT=$MNT-priced CACHE=$CACHE-priced waiting
    insert_job id_job=720 user=otto 'nodelist=x[00001-20000]' time_start=2023-01-01 \
        time_end=2023-01-02
    echo 'price = 1' >"$conf"
    mount_acctfs -c "$conf" -o visibility=open
    wait_current
    # shellcheck disable=SC2016 # The inner shell expands these.
    start_daemon queuer cluster as otto bash -c 'for n in {1..200}; do
            cat "$1/all/job=720/@$n../by/node.json" >/dev/null & done
        sleep 1; echo queued
        cat "$1/users/otto/2023/usage" >/dev/null; echo "waiting $(jobs -r | wc -l)"
        kill $(jobs -p); wait' - "$MNT"
    wait_until grep -q queued "$(daemon_file queuer).log"

    # A new price drops the name "jobs" in every view.
    echo 'price = 2' >"$conf"
    reload_and_look() {
        kill -HUP "$(acctfs_pid)" && daemon_log queuer | grep -oP '^waiting \K.*'
    }
    waiting=$(wait_output reload_and_look)
    ((waiting > 10)) || fail "it was answered after all but $waiting others"
    wait_until daemon_exited queuer
    kill_daemon queuer
    unmount_acctfs
}

@test "an ordinary user can copy a view, and remove the copy" {
    # shellcheck disable=SC2016 # The inner shell expands these.
    as ana bash -ec 'cd "$2"; cp -r "$1/" by-cp; cp -a "$1/" by-cp-a; rsync -r "$1/" by-rsync
        diff -r by-cp/jobs by-rsync/jobs; test -s by-rsync/jobs/100001/eff
        rm -r by-cp by-cp-a by-rsync </dev/null' - "$MNT/all/job=100001" "$CLUSTER_DIR/home/ana"
}

@test "an array of 100,000 tasks is synced, named and totalled" {
    insert_job id_job=500000 id_array_job=500000 id_array_task=0 user=otto \
        time_start=2024-01-01T10:00 time_end=2024-01-01T10:01 tres_alloc=cpu=2,mem=1,node=1,billing=3
    sql "create temporary table task select * from sol_job_table where id_job = 500000;
        alter table task drop job_db_inx, drop id_job, drop id_array_task;
        set @columns = (select group_concat('\`', column_name, '\`' order by ordinal_position)
            from information_schema.columns where table_name = 'sol_job_table'
            and column_name not in ('job_db_inx', 'id_job', 'id_array_task'));
        execute immediate concat('insert into sol_job_table (id_job, id_array_task, ', @columns,
            ') select 500000 + seq, seq, task.* from task, seq_1_to_99999')"
    unmount_acctfs
    CACHE=$CACHE-array mount_acctfs
    local view=$MNT/users/otto/array=500000
    wait_until 400 json_true "$view/usage.json" '.jobs == 100000'
    assert_equal "$(json "$view/usage.json" '.tres_seconds | [.cpu, .billing]')" '[12000000,18000000]'
    assert_equal "$(bounded ls "$view/jobs" | sort)" "$(printf '500000_%d\n' {0..99999} | sort)"
    assert_equal "$(field "$view/jobs/500000_99999/billing" Charge)" '0.0500 billing-hours'
    bounded cat "$view/eff"
}
