# shellcheck shell=bash
# Timing commands and printing the results. Times are microseconds.

ROUNDS=5

now_us() {
    echo "${EPOCHREALTIME/./}"
}

# took COMMAND...: its wall time. Its output goes to a file in memory: grep takes a short cut when
# it writes to /dev/null.
took() {
    local began=${EPOCHREALTIME/./}
    "$@" >"$SCRATCH/output" || die "failed: $*"
    echo $((${EPOCHREALTIME/./} - began))
}

# percentile PERCENT: of the numbers on standard input.
percentile() {
    sort -n | awk -v percent="$1" '{ sorted[NR] = $1 }
        END { rank = NR * percent / 100; print sorted[int(rank) + (rank > int(rank))] }'
}

# repeated COMMAND...: the median of the numbers that it prints in ROUNDS runs.
repeated() {
    local round
    for ((round = 0; round < ROUNDS; round++)); do
        "$@"
    done | percentile 50
}

# cpu_us PID...: the CPU time that they have used.
cpu_us() {
    "$ACCTFS_BUILD/tests/bench/cpu-time" "$@"
}

duration() {
    awk -v us="$1" 'BEGIN { if (us < 999500) printf "%.3g ms", us / 1e3; else printf "%.3g s", us / 1e6 }'
}

# row WORK OURS PEER RESULT TARGET CONDITION: awk decides by CONDITION whether the target is met.
row() {
    local verdict=MISSED
    ! awk "BEGIN { exit !($6) }" || verdict=met
    printf '| %s | %s | %s | %s | %s: %s |\n' "${@:1:5}" $verdict
}

quotient() {
    awk -v a="$1" -v b="$2" 'BEGIN { printf (a / b < 10 ? "%.2f" : "%.0f"), a / b }'
}

# faster WORK OURS PEER_NAME PEER TIMES
faster() {
    row "$1" "$(duration "$2")" "$3 $(duration "$4")" "$(quotient "$4" "$2")x faster" "$5x" \
        "$4 >= $5 * $2"
}

# within WORK OURS PEER_NAME PEER TIMES
within() {
    row "$1" "$(duration "$2")" "$3 $(duration "$4")" "$(quotient "$2" "$4")x as long" \
        "within $5x" "$2 <= $5 * $4"
}

# at_most WORK VALUE LIMIT UNIT
at_most() {
    row "$1" "$2 $4" '' '' "$3 $4" "$2 <= $3"
}
