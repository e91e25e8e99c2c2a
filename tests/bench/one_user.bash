# shellcheck shell=bash
# shellcheck disable=SC2016 # The inner shells expand these.
# A part of tests/bench/measure: ana asks for too much in every way at once, while ben works.

EXTRA_IDS=70000000 # the rows that this part adds have higher ids, and are taken out again
HUGE_JOB=$((EXTRA_IDS + 1))
PROMETHEUS=127.0.0.1:9090

# Each is run over and over, in ana's view.
EXCESSES=(
    'ulimit -n 8192; for n in {1..4096}; do exec {fd}<"job=$n/usage"; done'
    'stat {1..2000}h/jobs'
    'for n in {1..2000}; do stat "node=x[$n-$((n + 49999))]/jobs"; done'
    'for n in {1..1000}; do [[ -e jobs/$((50000000 + RANDOM * 100 + n)) ]]; done'
    "for n in {1..4}; do cat jobs/$HUGE_JOB/job.json & done; wait"
    'for n in {1..100}; do cat "name=b$RANDOM*/usage" & done; sleep 1; kill -KILL $(jobs -p); wait'
    'cat "@$RANDOM../by/"{name,node,day}{,.json} "@$RANDOM../by/name,node,day.tsv"'
    'for n in {1..3}; do cat "accounts/chem/@$RANDOM../by/name,node,day" & done; wait'
    's="node=^$(printf "n0[0-999]x,%.0s" {1..21})"; stat "${s}z"{1..32}"/${s}a/${s}b/${s}c/jobs"'
    'cat "@$RANDOM../export/jobs.jsonl"'
    "cat jobs/{$((EXTRA_IDS + 1000))..$((EXTRA_IDS + 1019))}/{nodes,job.json,billing}"
    'grep -r Efficiency jobs'
)

# copy_rows TABLE COLUMN SOURCE_CONDITION COUNT VALUE [UNSET]: copies a row COUNT times, with VALUE,
# an expression of seq, in COLUMN. The database chooses the column UNSET.
copy_rows() {
    cluster sql "set group_concat_max_len = 100000;
        set @columns = (select group_concat('\`', column_name, '\`')
            from information_schema.columns
            where table_name = '$1' and column_name not in ('$2', '${6-}'));
        execute immediate concat('insert into $1 ($2, ', @columns, ') select $5, ', @columns,
            ' from $1, seq_1_to_$4 where $3')"
}

# add_running_jobs FIRST_ID COUNT COLUMN=VALUE...
add_running_jobs() {
    insert_job "id_job=$1" state=RUNNING time_start=$((EPOCHSECONDS - 600)) time_end=0 "${@:3}"
    copy_rows sol_job_table id_job "id_job = $1" $(($2 - 1)) "$1 + seq" job_db_inx
}

add_anas_jobs() {
    local row
    insert_job id_job=$HUGE_JOB state=RUNNING time_start=$((EPOCHSECONDS - 600)) time_end=0 step
    row=$(cluster sql "select job_db_inx from sol_job_table where id_job = $HUGE_JOB")
    copy_rows sol_step_table id_step "job_db_inx = $row and id_step = 0" 39999 seq
    add_running_jobs $((EXTRA_IDS + 1000)) 200 'nodelist=n[001-256]' nodes_alloc=256
    add_running_jobs $((EXTRA_IDS + 10000)) 10000
}

anas_jobs_are_synced() {
    has_active_jobs 10201 && grep -q '^Source: Prometheus' "$MNT/all/jobs/$((EXTRA_IDS + 1000))/nodes" &&
        (($(jq '.steps | length' "$MNT/users/ana/jobs/$HUGE_JOB/job.json") == 40000))
}

# The exporter is simulated. It has seen 20 of the jobs of 256 nodes, every 30 s.
print_samples() {
    awk -v first=$((EXTRA_IDS + 1000)) -v from=$((EPOCHSECONDS - 600)) 'BEGIN {
        for (id = first; id < first + 20; id++)
            for (node = 1; node <= 256; node++)
                for (t = 0; t <= 1200; t += 30)
                    printf "cgroup_cpu_total_seconds{instance=\"n%03d:9306\",jobid=\"%d\"} %d %d\n",
                        node, id, t, from + t
        print "# EOF"
    }'
}

# Prints its pid.
start_prometheus() {
    print_samples >"$SCRATCH/samples"
    promtool tsdb create-blocks-from openmetrics --quiet "$SCRATCH"/{samples,prometheus}
    touch "$SCRATCH/prometheus.yml"
    detach "$CLUSTER_DIR/log/prometheus-bench.log" prometheus "--web.listen-address=$PROMETHEUS" \
        "--config.file=$SCRATCH/prometheus.yml" "--storage.tsdb.path=$SCRATCH/prometheus"
}

print_site_config() {
    cat <<EOF
visibility = members
[prometheus]
url = http://$PROMETHEUS
[rate gpu]
jobs = partition=gpu/2025-06..
cpu = 0.02
gres/gpu = 0.30
[rate long]
jobs = elapsed=12h../name=b*
cpu = 0.005
[factor node failures]
jobs = state=NODE_FAIL,BOOT_FAIL
times = 0
EOF
}

# Prints the microseconds of each of ben's reads and its file, or "failed". He has a session of his
# own, so that he shares no CPU time with the loops that watch the daemon.
time_bens_reads() {
    setsid --wait cluster as ben bash -c 'for id in "${@:3}"; do
        for file in "$1/me/jobs/$id/eff" "$1/me/job=$id/usage" "$1/status" /etc/passwd; do
            began=${EPOCHREALTIME/./}
            cat "$file" >"$2" && echo $((${EPOCHREALTIME/./} - began)) "$file" || echo failed
        done
        sleep 0.05
    done' - "$MNT" "$SCRATCH/ben" "$@"
}

ben_sees() {
    cluster as ben ls "$MNT/me/jobs" | grep -x "$1" >/dev/null
}

# Prints how long each of ben's jobs takes to be listed. ana's end with his second.
time_bens_jobs() {
    local id began
    for id in $((EXTRA_IDS + 101)) $((EXTRA_IDS + 102)) $((EXTRA_IDS + 103)); do
        sleep 5
        ((id != EXTRA_IDS + 102)) || cluster sql "update sol_job_table
            set state = 3, time_end = unix_timestamp() where id_job >= $((EXTRA_IDS + 1000))"
        insert_job "id_job=$id" user=ben time_start=$((EPOCHSECONDS - 60)) "time_end=$EPOCHSECONDS"
        began=$(now_us)
        retry 120 ben_sees "$id"
        echo $(($(now_us) - began))
    done
}

ben_works() {
    local ids
    mapfile -t ids < <(cluster as ben ls "$MNT/me/jobs" | grep -xE '[0-9]+' | tail -n 300)
    install -o ben /dev/null "$SCRATCH/ben"
    time_bens_jobs >"$SCRATCH/delays" &
    time_bens_reads "${ids[@]}" >"$SCRATCH/latencies"
    wait $!
}

part_one_user() {
    local loops memory_mb prometheus ours_us local_us original=$CACHE CACHE=$CACHE-one-user
    CACHE=$original restart
    unmount
    rm -rf "${CACHE:?}"
    cp -a "$original" "$CACHE"
    add_anas_jobs
    prometheus=$(start_prometheus)
    print_site_config >"$SCRATCH/acctfs.conf"
    CONFIG=$SCRATCH/acctfs.conf restart
    retry 600 anas_jobs_are_synced || die "ana's jobs were not synced"

    # systemd would give all of ana's processes one share of the CPUs. One session, and nice where
    # the kernel does not group by session, stand in for that.
    loops=$(detach /dev/null nice -n 10 cluster as ana bash -c 'cd "$1/me" && for excess in "${@:2}"; do
        while :; do bash -c "$excess" | wc -c; done &
    done; wait -n' - "$MNT" "${EXCESSES[@]}")
    memory_mb=$(watch_memory ben_works)
    ! process_gone "$loops" || die "one of ana's loops ended early"
    kill -KILL -- "-$loops"

    ours_us=$(grep -F "$MNT" "$SCRATCH/latencies" | cut -d' ' -f1 | percentile 99)
    local_us=$(grep /etc/passwd "$SCRATCH/latencies" | cut -d' ' -f1 | percentile 99)
    row "a \`cat\` while another user asks for too much, 99th percentile" "$(duration "$ours_us")" \
        "a local file $(duration "$local_us")" '' '20 ms' "$ours_us < 20000"
    at_most 'those that failed' "$(grep -c failed "$SCRATCH/latencies" || true)" 0 reads
    at_most 'a finished job is listed meanwhile after' $(($(percentile 100 <"$SCRATCH/delays") / 1000)) 5000 ms
    at_most 'memory meanwhile' "$memory_mb" 300 MB
    unmount
    kill "$prometheus"
    retry 60 process_gone "$prometheus"
    cluster sql "delete sol_step_table from sol_step_table join sol_job_table using (job_db_inx)
        where id_job > $EXTRA_IDS; delete from sol_job_table where id_job > $EXTRA_IDS"
    rm -rf "${CACHE:?}" "${SCRATCH:?}"/{samples,prometheus}
}
