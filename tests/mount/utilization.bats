#!/usr/bin/env bats
# all/utilization, against `sreport cluster utilization`.

load helpers

# Each is a selector, and sreport's start and end.
PERIODS=(
    '2025-02 2025-02-01 2025-03-01'
    '2025-02..2025-03 2025-02-01 2025-04-01'
    '2025-02-27 2025-02-27 2025-02-28'
    '2025-02-26..2025-03-01 2025-02-26 2025-03-02'
    '2025-02-27T05:00..2025-03-02T17:00 2025-02-27T05:00 2025-03-02T17:00'
    '2025-02-27T10:00..2025-02-27T12:00 2025-02-27T10:00 2025-02-27T12:00'
    '2025-02-27T05:59..2025-03-02T16:01 2025-02-27T05:00 2025-03-02T17:00'
)
NODE=cpu=32,mem=131072,billing=64
# Slurm's numbers.
DOWN=1 MAINTENANCE=1

# node_down NODE TRES FROM TO
node_down() {
    sql "insert into sol_event_table (node_name, tres, state, reason, time_start, time_end)
        values ('$1', '$(tres_ids "$2")', $DOWN, 'test', $(epoch "$3"), $(epoch "$4"))"
}

# reserve ID FLAGS FROM TO: all of c1, for dan.
reserve() {
    sql "insert into sol_resv_table
        (id_resv, resv_name, flags, assoclist, nodelist, tres, time_start, time_end)
        select $1, 'r$1', $2, concat(',', id_assoc, ','), 'c1', '1=32', $(epoch "$3"), $(epoch "$4")
        from sol_assoc_table where user = 'dan'"
}

setup_file() {
    node_down c1 $NODE 2025-02-27T09:10:11 2025-02-27T11:30
    node_down g1 $NODE,gres/gpu=4,gres/gpu:a100=4 2025-02-28T20:00 2025-03-01T07:07:07
    reserve 7001 $MAINTENANCE 2025-03-02T08:00 2025-03-02T20:00
    reserve 7002 0 2025-02-27T12:15 2025-02-27T18:00
    # It uses a quarter of its CPUs and half of its memory, for one hour in each month.
    insert_job id_job=900 user=cora partition=gpu nodelist=g1 time_start=2025-01-31T23:00 \
        time_end=2025-02-01T01:00 tres_alloc=cpu=8,mem=1024,node=1,billing=18,gres/gpu=2 \
        step user_sec=14400 tres_usage_in_tot=mem=536870912 tres_usage_in_max=mem=536870912
    load_history --jobs 300 --from 2025-02-25 --to 2025-03-04
    roll_up 2025-01-31 2025-02-02
    sql "delete from sol_usage_month_table; delete from luna_usage_month_table;
        update sol_last_ran_table set monthly_rollup = $(epoch 2025-01-01);
        update luna_last_ran_table set monthly_rollup = $(epoch 2025-01-01)"
    ask_rollup
    mount_acctfs -o visibility=open
    wait_current
}

# sreport_rows START END: "cluster tres allocated down planned_down planned idle reported".
sreport_rows() {
    # The default format of Slurm 24.05.0 to 25.05.1 has Planned in place of PlannedDown.
    checked sreport -a -t seconds -n -P -T ALL cluster utilization "start=$1" "end=$2" \
        format=Cluster,TresName,Allocated,Down,PlannedDown,Idle,Reserved,Reported |
        awk -F'|' '$2 != "energy" && $8 > 0 { print $1, $2, $3, $4, $5, $7, $6, $8 }' | sort
}

# Adds up the rows of sreport_rows for each TRES, under the name $1.
over_clusters() {
    awk -v name="$1" '{ tres[$2]; for (i = 3; i <= 8; i++) sum[$2, i] += $i }
        END { for (t in tres) { printf "%s %s", name, t
            for (i = 3; i <= 8; i++) printf " %.0f", sum[t, i]; print "" } }' | sort
}

# our_rows VIEW PARTS: the same for each part that the jq program PARTS gives.
our_rows() {
    # shellcheck disable=SC2016 # A jq program.
    bounded jq -r "$2"' | .name as $name | .tres_seconds // {} | to_entries[] | [$name, .key,
        (.value | .allocated, .down, .planned_down, .planned, .idle, .reported)] | join(" ")' \
        "$MNT/$1/utilization.json" | sort
}

@test "every TRES of every cluster equals sreport to the second, for months, days and hours" {
    for period in "${PERIODS[@]}"; do
        read -r selector start end <<<"$period"
        expected=$(sreport_rows "$start" "$end")
        assert_match "$expected" 'luna cpu .*sol gres/gpu:a100 .*sol mem '
        # A reader waits only briefly for the hours of a part of a day.
        wait_until prints "$expected" our_rows "all/$selector" '.clusters[]'
        assert_equal "$(our_rows "all/$selector" .)" "$(over_clusters '' <<<"$expected")"
    done
}

@test "downtime, maintenance and reservations are in their columns" {
    cpu() { json "$MNT/all/cluster=sol/$1/utilization.json" ".tres_seconds.cpu.$2"; }
    assert_equal "$(cpu 2025-02-27 down)" $((32 * (2 * 3600 + 19 * 60 + 49)))
    assert_equal "$(cpu 2025-03-02 planned_down)" $((32 * 12 * 3600))
    (($(cpu 2025-02-27 planned) > 0))
    jobs_s=$(json "$MNT/all/cluster=sol/2025-02-27/usage.json" .tres_seconds.cpu)
    (($(cpu 2025-02-27 allocated) > jobs_s))
}

@test "each month equals sreport, and cluster= chooses among the clusters" {
    assert_equal "$(our_rows all/2025-02..2025-03 '.months[]')" "$(
        sreport_rows 2025-02-01 2025-03-01 | over_clusters 2025-02
        sreport_rows 2025-03-01 2025-04-01 | over_clusters 2025-03
    )"
    assert_equal "$(our_rows all/2025-03/cluster=luna .)" \
        "$(sreport_rows 2025-03-01 2025-04-01 | grep ^luna | over_clusters '')"
    assert_equal "$(our_rows 'all/2025-03/cluster=^luna' '.clusters[]')" \
        "$(sreport_rows 2025-03-01 2025-04-01 | grep ^sol)"
}

@test "a new rollup of the past is followed" {
    before=$(sreport_rows 2025-03-03 2025-03-04)
    node_down c1 $NODE 2025-03-03T01:00 2025-03-03T02:00
    roll_up 2025-03-03 2025-03-04
    expected=$(sreport_rows 2025-03-03 2025-03-04)
    [[ $expected != "$before" ]]
    wait_until prints "$expected" our_rows all/2025-03-03 '.clusters[]'
}

@test "the last hours equal sreport too" {
    to=$((EPOCHSECONDS / 3600 * 3600)) from=$((to - 3 * 3600))
    node_down c1 $NODE $((from + 100)) $((to - 100))
    roll_up $from $to
    expected=$(sreport_rows "$(date -d @$from +%FT%T)" "$(date -d @$to +%FT%T)")
    assert_match "$expected" 'sol cpu [0-9]+ [1-9]'
    wait_until prints "$expected" our_rows "all/@$from..@$to" '.clusters[]'
}

@test "what a job really used counts in each of its months" {
    assert_equal "$(json "$MNT/all/2025-01/cluster=sol/utilization.json" \
        '.tres_seconds | [.cpu, .mem, .["gres/gpu"] | [.measured, .used]]')" \
        "[[$((8 * 3600)),$((2 * 3600))],[$((1024 * 3600)),$((512 * 3600))],[null,null]]"
    assert_match "$(field "$MNT/all/2025-01/utilization" CPU)" ' 25.00% of that was used .* 100% '
}

@test "a partition or a node has the capacity of today's nodes, and its own part of each job" {
    # Half of it is on each node. The other is on a cluster whose nodes are not known.
    insert_job id_job=901 nodelist=c1,g1 nodes_alloc=2 time_start=2024-06-30T23:00 \
        time_end=2024-07-01T02:00 tres_alloc=cpu=6,mem=1024,node=2,billing=6
    insert_job id_job=902 cluster=luna time_start=2024-07-01T01:00 time_end=2024-07-01T02:00
    cpu() { json "$MNT/all/$1/utilization.json" '.tres_seconds.cpu | [.allocated, .reported, .down]'; }
    wait_until json_true "$MNT/all/2024-07-01/usage.json" '.jobs == 2'
    assert_equal "$(cpu 2024-07-01/partition=cpu)" "[$((6 * 7200)),$((64 * 86400)),null]"
    assert_equal "$(cpu 2024-07-01/node=c1)" "[$((3 * 7200)),$((32 * 86400)),null]"
    assert_equal "$(cpu 2024-07-01/partition=gpu)" "[0,$((32 * 86400)),null]"
    assert_equal "$(json "$MNT/all/2025-01/partition=gpu/utilization.json" \
        '[.capacity, (.tres_seconds["gres/gpu"] | .allocated, .reported)]')" \
        "[\"nodes\",$((2 * 3600)),$((4 * 31 * 86400))]"
    assert_match "$(field "$MNT/all/node=c1/utilization" Capacity)" "^today's 1 node of sol"
    assert_match "$(field "$MNT/all/node=x9/utilization" Capacity)" '^unknown \(none of '
}

@test "a sum that was read before follows a new job, and a change of today's nodes" {
    allocated_s() {
        json "$MNT/all/2024-05-01/partition=cpu/node=c1,g1/utilization.json" .tres_seconds.cpu.allocated
    }
    assert_equal "$(allocated_s)" 0
    insert_job id_job=903 nodelist=c1,g1 nodes_alloc=2 time_start=2024-05-01T01:00 \
        time_end=2024-05-01T02:00 tres_alloc=cpu=6,mem=1024,node=2,billing=6
    wait_until prints $((6 * 3600)) allocated_s
    scontrol update partitionname=cpu nodes=c1
    wait_until prints $((3 * 3600)) allocated_s
    scontrol update partitionname=cpu nodes=c1,g1
    wait_until prints $((6 * 3600)) allocated_s
}

@test "a time that was not rolled up is unknown, and other views have no such file" {
    assert_equal "$(json "$MNT/all/2019/utilization.json" '[.tres_seconds, .months]')" '[null,[]]'
    assert_match "$(field "$MNT/all/2019/utilization" Capacity)" '^unknown \(slurmdbd has rolled up'
    for view in users/ana accounts/chem accounts/root all/user=ana all/2025/state=CD 'all/node=^c1'; do
        assert_fails 'No such file' bounded cat "$MNT/$view/utilization"
        refute_match "$(bounded ls "$MNT/$view")" utilization
    done
}

@test "the report of all jobs shows it" {
    assert_match "$(bounded cat "$MNT/all/2025-02..2025-03/export/report.html")" \
        'id=utilization.*title="2025-03, planned down: '
    refute_match "$(bounded cat "$MNT/accounts/root/2025-02/export/report.html")" id=utilization
}

@test "PrivateData keeps nodes from a view that anyone reads, and the view from other users" {
    cluster configure slurm.conf PrivateData=nodes
    cluster daemon restart slurmctld
    wait_until prints_match '^unknown \(PrivateData' field "$MNT/all/2025/node=c1/utilization" Capacity
    assert_match "$(as otto cat "$MNT/all/2025-02/utilization")" 'CPU: .* allocated'

    remount_acctfs -o visibility=private
    wait_current
    assert_fails 'Permission denied' as otto cat "$MNT/all/2025-02/utilization"
    assert_match "$(as olga cat "$MNT/all/2025/node=c1/utilization")" "today's 1 node"
}
