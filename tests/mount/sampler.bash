# shellcheck shell=bash
# What the sampler's tests share. The meter draws 500 W, of which 200 W are idle.

SPOOL=$CLUSTER_DIR/spool
SYSFS=$CLUSTER_DIR/sysfs
SAMPLER_CONF=$CLUSTER_DIR/sampler.conf
export SPOOL SYSFS SAMPLER_CONF

start_meter() {
    printf '%s\n' '[power all]' 'nodes = c1,g1' 'idle_watts = 200' >"$SAMPLER_CONF"
    start_daemon meter "$SOURCE_ROOT/scripts/simulate-meter" "$SYSFS" 500
    wait_until test -s "$SYSFS/cray/pm_counters/energy"
}

sampler_starts() {
    grep -c '^acctfs-node: sampling' "$(daemon_file "$1").log" 2>/dev/null || true
}

sampler_started_since() {
    (($(sampler_starts "$1") > ${2:-0}))
}

# start_sampler NODE [ARGUMENT...]: the daemon is named after the node.
start_sampler() {
    local before
    before=$(sampler_starts "$1")
    start_daemon "$1" acctfs-node -c "$SAMPLER_CONF" --spool "$SPOOL" --sysfs "$SYSFS" \
        --interval 1 --node "$@"
    wait_until sampler_started_since "$1" "$before"
}

# with_gpus GPUS COMMAND...: see tests/node/nvml.c.
with_gpus() {
    LD_LIBRARY_PATH=$BUILD/tests/node STANDIN_GPUS=$1 "${@:2}"
}

# wait_sampled JOB: until the samples reach the end that Slurm recorded.
wait_sampled() {
    wait_ended "$1"
    wait_until json_true "$MNT/all/jobs/$1/job.json" \
        '.end != null and .per_node != [] and ([.per_node[].sampled_at] | min) >= .end - 1'
}

# node_energy NODE FILTER
node_energy() {
    json "$MNT/cluster/energy.json" ".nodes[] | select(.name == \"$1\") | $2"
}

node_energy_true() {
    [[ $(node_energy "$@") == true ]]
}
