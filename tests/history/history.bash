# shellcheck shell=bash
# Puts jobs into slurmdbd's database by SQL, from inside a private cluster.

# sql_text TEXT: a literal that keeps every byte.
sql_text() {
    echo "x'$(printf %s "$1" | od -An -v -tx1 | tr -d ' \n')'"
}

# epoch TIME: TIME is a number of seconds, or anything that date -d reads.
epoch() {
    if [[ $1 =~ ^[0-9]+$ ]]; then echo "$1"; else date -d "$1" +%s; fi
}

# state_number STATE: STATE is Slurm's name, or a number.
state_number() {
    local -A numbers=([PENDING]=0 [RUNNING]=1 [SUSPENDED]=2 [COMPLETED]=3 [CANCELLED]=4 [FAILED]=5
        [TIMEOUT]=6 [NODE_FAIL]=7 [PREEMPTED]=8 [BOOT_FAIL]=9 [DEADLINE]=10 [OUT_OF_MEMORY]=11
        [REQUEUED]=1024 [RESIZING]=8192 [REVOKED]=524288)
    echo "${numbers[$1]-$1}"
}

# tres_ids TRES: turns cpu=2,gres/gpu=1 into 1=2,1001=1. Counts stay as they are.
tres_ids() {
    local -A ids=([cpu]=1 [mem]=2 [energy]=3 [node]=4 [billing]=5 [fs/disk]=6 [vmem]=7 [pages]=8
        [gres/gpu]=1001 [gres/gpu:a100]=1002)
    local item name result=''
    for item in ${1//,/ }; do
        name=${item%%=*}
        result+=,${ids[$name]-$name}=${item#*=}
    done
    echo "${result#,}"
}

# insert_row TABLE COLUMN=VALUE...: prints the statement. Of two values the later counts.
insert_row() {
    local table=$1 pair column value settings=''
    local -A row
    for pair in "${@:2}"; do
        row[${pair%%=*}]=${pair#*=}
    done
    for column in "${!row[@]}"; do
        value=${row[$column]}
        case $column in
        time_*) value=$(epoch "$value") || return ;;
        state) value=$(state_number "$value") ;;
        tres_*) value="'$(tres_ids "$value")'" ;;
        job_db_inx | id_assoc) ;;
        job_name | step_name | submit_line | work_dir) value=$(sql_text "$value") ;;
        *) value="'${value//\'/\'\'}'" ;;
        esac
        settings+=", \`$column\` = $value"
    done
    echo "insert into $table set ${settings#, };"
}

# insert_job COLUMN=VALUE... [step COLUMN=VALUE...]... [suspend time_start=T time_end=T]...
#
# Inserts one run of a job. Columns are those of Slurm's job, step and suspend tables, and id_job
# is the only one required. Times may be dates, states and TRES may be names, and id_step may be
# batch or extern. `user` (ana), `account` (the user's default) and `cluster` (sol) choose the
# association. The default job held 1 CPU and 1024 MiB on c1 for the hour that ended an hour ago.
# A step takes its job's times, nodes and TRES.
insert_job() {
    local -A job=([user]=ana [cluster]=sol [job_name]=job [partition]=cpu [state]=COMPLETED
        [nodelist]=c1 [nodes_alloc]=1 [tres_alloc]='cpu=1,mem=1024,node=1,billing=1'
        [time_start]=$((EPOCHSECONDS - 7200)) [time_end]=$((EPOCHSECONDS - 3600)))
    while (($#)) && [[ $1 == *=* ]]; do
        job[${1%%=*}]=${1#*=}
        shift
    done
    local statements
    statements=$(job_statements && detail_statements "$@") &&
        cluster sql <<<"begin; $statements commit;"
}

# Prints the statement for insert_job's `job`.
job_statements() {
    local column columns=() user=${job[user]} table=${job[cluster]}_assoc_table
    local submit=${job[time_submit]-${job[time_start]}} uid gid association account tres
    [[ $submit != 0 ]] || submit=$((EPOCHSECONDS - 7200))
    IFS=: read -r _ _ uid gid _ < <(getent passwd "$user") || true
    read -r association account < <(cluster sql "select id_assoc, acct from $table
        where user = '$user' and (acct = '${job[account]-}' or '${job[account]-}' = '' and is_def)
        order by deleted limit 1") || [[ -v job[id_assoc] ]] ||
        { echo "insert_job: $user has no association ${job[account]-}" >&2 && return 1; }
    tres=,$(tres_ids "${job[tres_req]-${job[tres_alloc]}}")
    [[ ! $tres =~ ,1=([0-9]+) ]] || columns+=("cpus_req=${BASH_REMATCH[1]}")
    [[ ! $tres =~ ,2=([0-9]+) ]] || columns+=("mem_req=${BASH_REMATCH[1]}")
    for column in "${!job[@]}"; do
        [[ $column == user || $column == cluster ]] || columns+=("$column=${job[$column]}")
    done
    insert_row "${job[cluster]}_job_table" "id_user=${uid:-0}" "id_group=${gid:-0}" \
        "id_assoc=${association:-0}" "account=$account" "time_submit=$submit" \
        "time_eligible=$submit" "tres_req=${tres#,}" cpus_req=1 id_qos=1 id_resv=0 id_wckey=0 \
        het_job_id=0 het_job_offset=4294967294 state_reason_prev=0 priority=1000 timelimit=120 \
        flags=4 "${columns[@]}" || return
    echo "set @job = last_insert_id(), @assoc = ${job[id_assoc]-$association};"
}

# Prints the statements for the steps and suspensions of insert_job's `job`.
detail_statements() {
    local kind columns step=0
    while (($#)); do
        kind=$1 columns=()
        shift
        while (($#)) && [[ $1 == *=* ]]; do
            case $1 in
            id_step=batch) columns+=(id_step=-5 step_name=batch) ;;
            id_step=extern) columns+=(id_step=-4 step_name=extern) ;;
            *) columns+=("$1") ;;
            esac
            shift
        done
        case $kind in
        step)
            insert_row "${job[cluster]}_step_table" job_db_inx=@job "id_step=$step" step_name=step \
                state=COMPLETED task_cnt=1 "nodelist=${job[nodelist]}" \
                "nodes_alloc=${job[nodes_alloc]}" "time_start=${job[time_start]}" \
                "time_end=${job[time_end]}" "tres_alloc=${job[tres_alloc]}" "${columns[@]}" || return
            [[ " ${columns[*]}" == *' id_step=-'* ]] || step=$((step + 1))
            ;;
        suspend)
            insert_row "${job[cluster]}_suspend_table" job_db_inx=@job id_assoc=@assoc \
                "${columns[@]}" || return
            ;;
        *) echo "insert_job: '$kind' is not step, suspend or COLUMN=VALUE" >&2 && return 1 ;;
        esac
    done
}

# open_clusters_at TIME: sreport shows nothing for a time at which a cluster had no hardware.
open_clusters_at() {
    local cluster from
    from=$(epoch "$1")
    for cluster in $(cluster sql 'select name from cluster_table where not deleted'); do
        cluster sql "insert into ${cluster}_event_table (time_start, time_end, reason, tres)
            select $from, coalesce(min(time_start), 0), 'Cluster Registered TRES',
                '1=100000,2=400000000,4=3000,5=250000,1001=2000,1002=2000'
            from ${cluster}_event_table where node_name = ''
            having coalesce(min(time_start) > $from, true)"
    done
}

# roll_up FROM TO: has slurmdbd compute sreport's figures for that time. Each hour takes a query,
# and only days and months that lie wholly inside are summed.
roll_up() {
    open_clusters_at "$1"
    ask_rollup "$(date -d "@$(epoch "$1")" +%FT%T)" "$(date -d "@$(epoch "$2")" +%FT%T)"
}

ask_rollup() {
    local printed
    printed=$(sacctmgr --immediate rollup "$@" 2>&1) || { echo "$printed" >&2 && return 1; }
}

# load_history [OPTION...]: see tests/history/load --help.
load_history() {
    "$(dirname "${BASH_SOURCE[0]}")/load" "$@"
}

# make_room_for JOBS USERS: logins for u001 and up, and memory for a database of about 4 KiB a job.
# Both last until the cluster stops.
make_room_for() {
    local i
    for ((i = 1; i <= $2; i++)); do
        printf 'u%03d:x:%d:3003::/:/bin/bash\n' $i $((10000 + i))
    done >>/etc/passwd
    (($1 > 50000)) || return 0
    cluster configure mariadb.conf "innodb_buffer_pool_size=$((256 + $1 / 250))M" \
        innodb_log_file_size=512M innodb_autoextend_increment=64
    cluster daemon stop slurmdbd mariadb
    cluster daemon start mariadb slurmdbd
}
