#!/usr/bin/env bats
# A Prometheus that is down, slow, partial or closed, and a server that is no Prometheus.

load helpers
load prometheus
load exporters
load node_exporter

KEYS=$CLUSTER_DIR/keys
# The bcrypt hash of PASSWORD.
PASSWORD='correct horse'
# shellcheck disable=SC2016
PASSWORD_HASH='$2b$04$acctfsacctfsacctfsacce5pQVbUGbBOz/BE9j7qYP9SWPiLtHtTO'

setup_file() {
    make_exported_jobs
    backfill_prometheus "$SERIES"
    install -d -m 700 "$KEYS"
}

teardown() {
    local name
    ! is_mounted || unmount_acctfs
    for name in prometheus vmauth; do
        [[ ! -s $(daemon_file $name).pid ]] || daemon_exited $name || stop_daemon $name
    done
    rm -rf "${CACHE:?}"
    check_diagnostics
}

# mount_with URL [KEY=VALUE...]
mount_with() {
    local options=("${@:2}")
    options=("visibility=open" "prometheus.url=$1" "${options[@]/#/prometheus.}")
    mount_acctfs -c "$SITE_CONF" -o "$(IFS=, && echo "${options[*]}")"
    wait_current
}

# wait_error REGEX: `status` names it, the mount stays current, and no job has a figure.
wait_error() {
    wait_until status_matches "Prometheus error: [^:]*$1"
    wait_current
    job_is 101 '[.per_node, .runs[0].gpu_source]' '[[],null]'
}

wait_figures() {
    wait_prometheus_history
    assert_exported_jobs
    wait_until no_error
}

no_error() {
    refute_match "$(status_text)" 'Prometheus error'
}

doctor_of() {
    may_fail bounded acctfs doctor -c "$SITE_CONF" -o "cache_dir=$CACHE,prometheus.url=$1" | tr -s ' \n' ' '
}

@test "a server that is down, and then one that is partial, loses nothing" {
    mount_with "http://$PROMETHEUS"
    wait_error '[Cc]onnect'
    assert_match "$(doctor_of "http://$PROMETHEUS")" "gap Prometheus http://$PROMETHEUS: .*[Cc]onnect"

    # Nothing listens where it reads the rest of its samples from, so it adds a warning.
    start_prometheus <<<'remote_read: [{url: "http://127.0.0.1:9091/read", read_recent: true}]'
    wait_error 'may be partial'
    stop_daemon prometheus
    start_prometheus </dev/null
    wait_figures
}

@test "a server that hangs holds up no read and no unmount" {
    start_prometheus </dev/null
    kill -STOP "$(daemon_pid prometheus)"
    mount_with "http://$PROMETHEUS"
    wait_error '(slow|timed out)'
    wait_job "$(run_job ana --wrap true)" COMPLETED
    unmount_acctfs
    mount_with "http://$PROMETHEUS"
    kill -CONT "$(daemon_pid prometheus)"
    wait_figures
}

@test "a server that is no Prometheus is named" {
    start_node_exporter
    mount_with "http://$NODE_EXPORTER"
    wait_error '(not one of the Prometheus API|HTTP 404)'
}

@test "a server that refuses large queries gets smaller ones" {
    start_prometheus --query.max-samples=1200 </dev/null
    mount_with "http://$PROMETHEUS"
    wait_figures
}

@test "TLS, a client's certificate and a password work, and the password is never shown" {
    for name in server client; do
        bounded openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
            -subj "/CN=$name" -addext subjectAltName=IP:127.0.0.1 \
            -keyout "$KEYS/$name.key" -out "$KEYS/$name.pem" 2>/dev/null
    done
    cat >"$KEYS/web.yml" <<END
tls_server_config:
  {cert_file: server.pem, key_file: server.key,
   client_auth_type: RequireAndVerifyClientCert, client_ca_file: client.pem}
basic_auth_users: {acctfs: "$PASSWORD_HASH"}
END
    # shellcheck disable=SC2034 # For start_prometheus.
    READY_ARGUMENTS=(--cacert "$KEYS/server.pem" --cert "$KEYS/client.pem" --key "$KEYS/client.key"
        --user "acctfs:$PASSWORD")
    READY_URL=https://$PROMETHEUS start_prometheus "--web.config.file=$KEYS/web.yml" </dev/null
    expect_diagnostic 'TLS handshake'

    mount_with "https://acctfs:hunter2@$PROMETHEUS"
    wait_error 'certificate'
    refute_match "$(status_text)$(acctfs_log)$(doctor_of "https://acctfs:hunter2@$PROMETHEUS")" hunter2
    unmount_acctfs

    mount_with "https://$PROMETHEUS" "ca_file=$KEYS/server.pem" "cert_file=$KEYS/client.pem" \
        "key_file=$KEYS/client.key" username=acctfs "password_file=$KEYS/password"
    wait_error 'password_file: No such file'
    echo hunter2 >"$KEYS/password"
    wait_error 'HTTP 401'
    mv "$KEYS/client.key" "$KEYS/good.key"
    echo nonsense >"$KEYS/client.key"
    kill -HUP "$(acctfs_pid)"
    wait_error "private key .*'key_file'"
    mv "$KEYS/good.key" "$KEYS/client.key"
    printf '%s\r\n' "$PASSWORD" >"$KEYS/password"
    wait_figures
    refute_match "$(status_text)$(acctfs_log)" 'hunter2|horse'
}

@test "a bearer token passes a proxy that checks it" {
    start_prometheus </dev/null
    echo "users: [{bearer_token: opensesame, url_prefix: 'http://$PROMETHEUS'}]" >"$KEYS/vmauth.yml"
    start_daemon vmauth vmauth "-auth.config=$KEYS/vmauth.yml" -httpListenAddr=127.0.0.1:8427 \
        -loggerLevel=FATAL
    wait_until ask http://127.0.0.1:8427/health
    echo opensalami >"$KEYS/token"
    mount_with http://127.0.0.1:8427 "token_file=$KEYS/token"
    wait_error 'HTTP 40[01]'
    refute_match "$(status_text)$(acctfs_log)" opensa
    echo opensesame >"$KEYS/token"
    wait_figures
}

@test "a meter whose name is no node's gives no energy, and is named unless nodes are private" {
    start_prometheus </dev/null
    mount_with "http://$PROMETHEUS" node_pattern=
    wait_prometheus_history
    wait_until status_matches 'Unknown nodes: power \("g1-bmc"\)'
    job_is 102 '[.runs[0].cpu_used_s, .per_node[0].node_j]' '[43200,null]'

    expect_diagnostic slurmctld
    cluster configure slurm.conf PrivateData=nodes
    cluster daemon restart slurmctld
    wait_until status_matches 'Unknown nodes: some \(the names are private\)'
}
