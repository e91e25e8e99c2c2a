# shellcheck shell=bash
# The part of scripts/soak that runs inside the private cluster.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=tests/mount/setup_suite.bash
source "$SOURCE_ROOT/tests/mount/setup_suite.bash"
# shellcheck source=tests/mount/helpers.bash
source "$SOURCE_ROOT/tests/mount/helpers.bash"
# shellcheck source=tests/mount/sampler.bash
source "$SOURCE_ROOT/tests/mount/sampler.bash"

DURATION_S=$(($1 * 60))
SAMPLES=$CLUSTER_DIR/samples
ERRORS=$CLUSTER_DIR/errors
ROUNDS=$CLUSTER_DIR/rounds
RESTING=$CLUSTER_DIR/resting
declare -A ACCOUNTS=([ana]=chem [ben]=chem [cleo]=organic [dan]=physics)
VIEW_FILES=(usage usage.json eff energy.json recent export/{jobs.tsv,jobs.jsonl,usage.tsv,report.html})
JOB_FILES=(eff billing energy.json info nodes job.json)
JOB_KINDS=('--array=1-3' '--nodes=2' '--partition=gpu --gres=gpu:a100:1' '--cpus-per-task=4' '')

# every SECONDS COMMAND...: until the end. COMMAND gets the round's number too, and prints nothing.
every() {
    local round=0
    while ((SECONDS < DURATION_S)); do
        "${@:2}" $((++round)) || echo "round $round of ${*:2} ended with status $?"
        sleep "$1"
    done &>>"$ERRORS"
}

# submit_one ROUND
submit_one() {
    local users=("${!ACCOUNTS[@]}") options
    read -ra options <<<"${JOB_KINDS[$1 % ${#JOB_KINDS[@]}]}"
    submit "${users[$1 % ${#users[@]}]}" "${options[@]}" --job-name="soak$1" --mem=1G --time=5 \
        --output=/dev/null --wrap "srun sleep $((3 + $1 % 20)); exit $(($1 % 7 == 0))" >/dev/null
}

# if_present USER PROGRAM...: for names that come and go, or that slurmdbd is asked about and may be
# slow to deny. Any other error is printed.
if_present() {
    { as "$@" >/dev/null || (($? < 124)) || echo "timed out: $*" >&2; } 2>&1 |
        grep -vE 'No such file or directory$|/jobs/[0-9]{7,}/eff: Host is down$' || true
}

# read_some USER RUNNING_JOB ROUND
read_some() {
    [[ ! -e $RESTING ]] || return 0
    local home=$MNT/users/$1 account=$MNT/accounts/${ACCOUNTS[$1]} job file files i
    local views=("$home" "$account/this-month" "$MNT/all/$((1 + $3))h" "$home/name=soak$3*")
    file=${VIEW_FILES[$3 % ${#VIEW_FILES[@]}]}
    files=("${views[@]/%//$file}" "$account/balance" "$MNT"/{README,status,me/recent}
        "$MNT"/cluster/{nodes,gpus,energy.json,partitions/gpu} "$home/jobs/$2/top")
    for job in "$2" $(as "$1" ls "$home/jobs" | shuf -n 3); do
        files+=("${JOB_FILES[@]/#/$home/jobs/$job/}")
    done
    for i in {1..40}; do
        files+=("$home/job=$3,$((100000 + i))/usage.json")
    done
    as "$1" cat "${files[@]}" | wc -c >>"$ROUNDS" || return
    if_present "$1" sh -c "cat $home/running/jobs/*/* $home/jobs/$((9000000 + RANDOM * 64))/eff"
}

reload() {
    kill -HUP "$(acctfs_pid)"
}

# sample NAME PID...: appends the time, NAME and their sums.
sample() {
    local pid kib=0 descriptors=0 threads=0 mappings=0 count entries
    for pid in "${@:2}"; do
        count=$(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status") && kib=$((kib + ${count:-0}))
        entries=("/proc/$pid/fd/"*) && descriptors=$((descriptors + ${#entries[@]}))
        entries=("/proc/$pid/task/"*) && threads=$((threads + ${#entries[@]}))
        count=$(wc -l <"/proc/$pid/maps") && mappings=$((mappings + count))
    done 2>/dev/null
    echo "$SECONDS $1 $kib $descriptors $threads $mappings" >>"$SAMPLES"
}

# shellcheck disable=SC2046 # Lists of process ids.
sample_all() {
    local daemon c1 g1
    daemon=$(acctfs_pid) c1=$(daemon_pid c1) g1=$(daemon_pid g1)
    sample daemon "$daemon"
    sample fetchers $(pgrep --parent "$daemon")
    sample samplers "$c1" "$g1" $(pgrep --parent "$c1,$g1")
}

# The daemon keeps each file that the kernel holds, and files grow as jobs arrive. So a leak shows
# only once the readers pause and the kernel has let go, which a remount makes it do.
sample_at_rest() {
    local quarter
    for quarter in 1 2 3 4; do
        while ((SECONDS < DURATION_S * quarter / 4 - 30)); do sleep 1; done
        touch "$RESTING"
        sleep 5
        bounded mount --internal-only -o remount,ro,nosuid,nodev,noexec acctfs "$MNT"
        sleep 20 # results expire after 10 s, and the heap is trimmed every 5 s
        sample resting "$(acctfs_pid)"
        rm "$RESTING"
    done &>>"$ERRORS"
}

# Prints the medians of each quarter. The last may exceed the third only by noise.
judge() {
    local quarter name column median
    printf '%-9s %-12s %9s %9s %9s %9s\n' process 'median of' quarter\ {1..4}
    for name in daemon resting fetchers samplers; do
        for column in 3:anon-KiB:1024 4:descriptors:3 5:threads:2 6:mappings:10; do
            IFS=: read -r column label noise <<<"$column"
            for quarter in 0 1 2 3; do
                median[quarter]=$(awk -v name=$name -v column="$column" -v quarter=$quarter \
                    -v all=$DURATION_S '$2 == name && int($1 * 4 / all) == quarter { print $column }' \
                    "$SAMPLES" | jq --slurp 'sort[length / 2 | floor]')
            done
            printf '%-9s %-12s %9d %9d %9d %9d\n' $name "$label" "${median[@]}"
            [[ $name/$label != daemon/anon-KiB ]] || continue
            ((median[3] <= median[2] + noise)) || echo "$name: $label grew" >>"$ERRORS"
        done
    done
}

setup_suite
say "loading a history, then starting acctfs and the samplers"
load_history --from '40 days ago' --to '3 hours ago'
start_meter
start_sampler c1
start_sampler g1
mount_acctfs -c "$SAMPLER_CONF" -o "spool_dir=$SPOOL,visibility=open,price=10,carbon=120"
wait_current 300
declare -A RUNNING
for user in "${!ACCOUNTS[@]}"; do
    RUNNING[$user]=$(submit "$user" --mem=1G --time=$(($1 + 10)) --wrap 'sleep infinity')
done
for job in "${RUNNING[@]}"; do
    wait_job "$job" RUNNING
done

say "soaking for $1 min"
SECONDS=0
for user in "${!ACCOUNTS[@]}"; do
    every 2 read_some "$user" "${RUNNING[$user]}" &
done
every 6 submit_one &
every 29 reload &
every 5 sample_all &
sample_at_rest &
wait

judge
echo "$(sacct --allusers --allocations --noheader --starttime=now-$((SECONDS + 1)) | wc -l) jobs ran;" \
    "$(awk '{ bytes += $1 } END { printf "%d rounds read %d MB", NR, bytes / 1e6 }' "$ROUNDS")"
teardown_suite || echo "a daemon failed" >>"$ERRORS"
[[ ! -s $ERRORS ]] || die "failed:"$'\n'"$(sort "$ERRORS" | uniq -c | sort -rn | sed 20q)"
say "passed"
