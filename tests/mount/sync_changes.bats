#!/usr/bin/env bats
# What changes in slurmdbd after the fact reaches the tree, through warm kernel caches.

load helpers
load sync

setup_file() {
    load_history --jobs 300 --from 2025-03-01 --to 2025-03-05 --no-rollup
    insert_job id_job=900 time_start=2025-03-01T10:00 time_end=2025-03-01T11:00 step id_step=batch
    insert_job id_job=901 user=cleo time_start=2025-03-01T10:00 time_end=2025-03-01T11:00
    insert_job id_job=902 user=otto time_start=2025-03-01T10:00 time_end=2025-03-01T11:00
    mount_acctfs
    wait_current
}

job_is() {
    json_true "$MNT/all/jobs/$1/job.json" "$2"
}

sreport_matches() {
    assert_equal "$(json "$MNT/accounts/chem/$1/usage.json" '.sreport.tres_seconds.cpu // 0')" \
        "$(sreport -nP -a -t seconds cluster AccountUtilizationByUser account=chem start="$2" end="$3" \
            format=account,login,used | awk -F'|' '$1 == "chem" && $2 == "" { n += $3 } END { print n + 0 }')"
}

@test "rows that arrive hours or years late" {
    run_job ana --wrap true
    insert_job id_job=910 time_start='6 hours ago' time_end='5 hours ago' step id_step=batch user_sec=5
    insert_job id_job=911 time_start=2019-01-01 time_end=2019-01-09 \
        step time_end=2019-01-02 user_sec=5 step time_start=2019-01-08 user_sec=5
    wait_until is_listed users/ana 910
    wait_until is_listed users/ana 911
    wait_until equals_slurm
    wait_until field_matches "$MNT/status" History 'back to 2019-01-09'
}

@test "a step's use that arrives long after its job" {
    assert_match "$(field "$MNT/all/jobs/900/eff" 'CPU Utilized')" '^unknown'
    sql "update sol_step_table join sol_job_table using (job_db_inx) set user_sec = 1800 where id_job = 900"
    wait_until field_matches "$MNT/all/jobs/900/eff" 'CPU Efficiency' '^50.00%'
}

@test "sacctmgr modify job" {
    refute_match "$(bounded cat "$MNT/all/jobs/900/info")" afterthought
    sacctmgr -i modify job where jobid=900 cluster=sol set comment=afterthought
    wait_until bounded grep -q afterthought "$MNT/all/jobs/900/info"
}

@test "a file that was rendered ahead of a walker is not served once its job has changed" {
    view=$MNT/all/job=900,901,902
    mapfile -t ids < <(bounded ls -U "$view/jobs")
    assert_equal "${#ids[@]}" 3
    bounded stat "$view/jobs/${ids[0]}/info" "$view/jobs/${ids[1]}/info"
    sacctmgr -i modify job where "jobid=${ids[2]}" cluster=sol set comment=meanwhile
    wait_until json_true "$view/comment=meanwhile/usage.json" '.jobs == 1'
    assert_equal "$(field "$view/jobs/${ids[2]}/info" Comment)" meanwhile
}

@test "a runaway job that is fixed" {
    insert_job id_job=920 state=RUNNING time_start="$((EPOCHSECONDS - 7200))" time_end=0
    wait_until is_listed all/running 920
    sacctmgr -i show runawayjobs >/dev/null || true
    wait_state 920 COMPLETED
    wait_until job_is 920 '.state == "COMPLETED" and .billing_s == 0'
    wait_until is_unlisted all/running 920
}

@test "the runaway remainder of a throttled array ends when it is fixed" {
    submitted=$((EPOCHSECONDS - 7200))
    insert_job id_job=925 id_array_job=925 id_array_task=4294967294 state=PENDING time_start=0 \
        time_end=0 time_submit=$submitted time_eligible=4294967295 tres_alloc= \
        nodelist='None assigned' array_max_tasks=1 array_task_pending=4 array_task_str=0x1E
    wait_until is_listed all/state=pending 925_pending
    sacctmgr -i show runawayjobs >/dev/null || true
    assert_equal "$(sql 'select time_end from sol_job_table where id_job = 925')" 4294967295
    wait_until job_is 925_pending "[.start, .billing_s] == [null, 0] and .end != null"
    assert_equal "$(bounded stat -c %Y "$MNT/all/jobs/925_pending/info")" $submitted
    assert_equal "$(json "$MNT/all/job=925/state=active/usage.json" .jobs)" 0
}

@test "an open row that slurmdbd loses stops being charged, and resumes if it returns" {
    insert_job id_job=930 state=RUNNING time_end=0
    wait_until is_listed all/running 930
    sql "create table lost select * from sol_job_table where id_job = 930;
        delete from sol_job_table where id_job = 930"
    wait_until job_is 930 '.state == "UNKNOWN" and .billing_s == 0'
    sql "insert into sol_job_table select * from lost; drop table lost"
    wait_until job_is 930 '.state == "RUNNING" and .billing_s >= 7200'
    sql "update sol_job_table set state = 3, time_end = time_start + 60 where id_job = 930"
    wait_until job_is 930 '.state == "COMPLETED" and .billing_s == 60'
}

@test "every running job gets its new steps, whichever owner's is older" {
    local id user=(ana otto cleo ana)
    for id in 0 1 2 3; do
        insert_job id_job=92$id "user=${user[id]}" state=RUNNING time_start='1 hour ago' time_end=0
        wait_job 92$id RUNNING
    done
    sql "insert into sol_step_table (job_db_inx, id_step, nodelist, nodes_alloc, state, step_name,
            task_cnt, time_start)
        select job_db_inx, 0, 'c1', 1, 1, 'later', 1, time_start + 1
        from sol_job_table where id_job between 920 and 923"
    for id in 920 921 922 923; do
        wait_until job_is $id '[.steps[].name] == ["later"]'
    done
    sql "update sol_job_table set state = 3, time_end = time_start + 9 where id_job between 920 and 923"
}

@test "a new account's first job reaches the listing of the account above" {
    is_listed accounts/chem 901
    sacctmgr -i add account newest parent=chem
    sacctmgr -i add user ben account=newest
    insert_job id_job=930 user=ben account=newest time_start='1 minute ago' time_end=now
    wait_until is_listed accounts/chem 930
}

@test "a moved account takes its jobs along" {
    is_listed accounts/chem 901
    bounded cat "$MNT/accounts/chem/jobs/901/billing"
    sacctmgr -i modify account organic set parent=arts
    wait_until is_listed accounts/arts 901
    wait_until is_unlisted accounts/chem 901
    wait_until assert_fails 'No such file' bounded cat "$MNT/accounts/chem/jobs/901/billing"
}

@test "a deleted user keeps their jobs and loses their accounts" {
    assert_equal "$(bounded ls "$MNT/users/otto/accounts")" arts
    sacctmgr -i delete user otto
    wait_until prints '' bounded ls "$MNT/users/otto/accounts"
    assert_equal "$(field "$MNT/users/otto/jobs/902/billing" Account)" arts
}

@test "the copy of usage follows a rollup, and a second one" {
    roll_up 2025-03-01 2025-03-06
    wait_until json_true "$MNT/accounts/chem/2025-03-01/usage.json" '.sreport.tres_seconds.cpu > 0'
    hours=2025-03-01T05:00..2025-03-03T07:00
    for round in first second; do
        wait_until sreport_matches 2025-03-01..2025-03-03 2025-03-01 2025-03-04
        wait_until sreport_matches $hours 2025-03-01T05:00 2025-03-03T07:00
        [[ $round == second ]] && break
        insert_job id_job=940 user=ben time_start=2025-03-01T04:00 time_end=2025-03-02T09:00
        roll_up 2025-03-01 2025-03-06
    done
}

@test "an SQL error in one cluster is a failure, not a cluster without jobs" {
    for broken in luna sol; do
        unmount_acctfs
        rm -r "${CACHE:?}"
        # Only the backfill reads steps, so the polls go on.
        sql "alter table ${broken}_step_table rename column user_sec to broken"
        mount_acctfs
        wait_until field_matches "$MNT/status" Cause slurmdbd
        wait_requests history 3
        refute_match "$(field "$MNT/status" History)" '^complete'
        sql "alter table ${broken}_step_table rename column broken to user_sec"
        wait_current
        equals_slurm
    done
}

@test "purged jobs stay, through sweeps and a restart" {
    wait_until equals_slurm
    before=$(held_by_mount)
    sacctmgr -i archive dump directory="$CLUSTER_DIR" purgejobafter=1 purgestepafter=1
    wait_until prints '' sacct_field 900 jobid
    wait_requests history 3
    remount_acctfs
    wait_current
    assert_equal "$(held_by_mount)" "$before"
}
