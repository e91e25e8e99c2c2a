acctfs(5)

# NAME

acctfs - the files of a mounted acctfs

# DESCRIPTION

The tree is read-only. Most of it consists of _views_. A view is a directory
that stands for a set of jobs, and its files describe those jobs.

Each file below has one of three levels of stability.

stable
	The path, keys, columns and units do not change. Later releases may add keys
	and append columns.

labels
	The _Label: value_ lines that this page names do not change. If the value
	has a number, the number comes first. Other lines, tables and advice may
	change.

for people
	Everything except the path may change.

Text fits in 100 columns. Times in text include their UTC offset. JSON uses
seconds, bytes and joules, and gives times in seconds since the epoch. A name
that ends in *\_s*, *\_bytes*, *\_j*, *\_w* or *\_g* is in seconds, bytes,
joules, watts or grams. KB, MB and GB are powers of 1024, as in Slurm.
_Billing_ is Slurm's billing TRES. A billing-hour is one unit of it for an hour.

An unknown value is *unknown* with the reason in text, *null* in JSON and an
empty cell in TSV. It is never shown as 0, and averages leave it out.

In text that users wrote, control characters are escaped and invalid UTF-8 is
repaired. A TSV cell that looks like a formula gets an apostrophe in front.

# THE ROOT DIRECTORY

*README* (for people)
	An overview of the tree that fits on one screen.

*status* (labels)
	*State* is *backfilling*, *current* or *stale*. The other lines show the
	last sync, the last error, how far back the history goes, the size of the
	cache, the visibility in use, and problems with the spool. After an upgrade,
	*New fields* appears while they are being fetched for older jobs.
	*New configuration refused* appears after a SIGHUP that failed, until one
	succeeds or acctfs restarts.

	With a Prometheus, more lines show its URL, the exporters that were found, and
	how far it has been read. *Prometheus error* says why it cannot be read.
	*Unknown nodes* names an exporter whose series match no node of Slurm.
	*Name service* counts the users whose names could not be looked up.

*me* (stable)
	A link to the reader's own directory in _users_.

*users*/_USER_ (stable)
	The view of a user's jobs. Its directory *accounts* has links to the user's
	accounts. For a user without a name, _USER_ is the uid.

*users*/_USER_/*member-of*/_ACCOUNT_ (stable)
	The view of one of the user's accounts, for that user. It is not listed. The
	link in *accounts* leads here if the account's own ACL does not name its
	members: they are more than 507, or *members_in_acl* is off.

*accounts*/_ACCOUNT_ (stable)
	The view of the jobs of an account and of its current sub-accounts.

*all* (stable)
	The view of every job, on all clusters of the slurmdbd.

*cluster* (stable)
	The current state of the local cluster.

# SELECTORS

A selector is a filter. Append one to a view's path to get a view of fewer jobs.
You can combine up to eight in any order, and a job must match all of them.
Directory listings do not show selectors, so a recursive walk ends.

2025, 2025-Q2, 2025-06, 2025-W23, 2025-06-30
	The jobs that waited or ran in that period, in the mount's time zone. Weeks
	are those of ISO 8601.

_A_.._B_, _A_.., .._B_
	From the start of _A_ through the end of _B_. A bound may also be an exact
	time, such as 2025-06-30T12:00 or @1751284800. An exact upper bound is not
	part of the period.

7d, 12h
	The last 7 times 24 hours, or the last 12 hours. Other numbers work too.

submitted=_PERIOD_, ended=_PERIOD_
	The jobs that were submitted, or ended, in the period. They are not clipped.

state=
	The current state of the job's last run. Give Slurm's name or code in any
	letter case, or *finished*, or *active*.

job=, array=
	Names of jobs, ids of arrays, or ranges of ids such as 1000..2000. *job=*
	includes an array's tasks and a job's components.

_FIELD_=
	Any of the COLUMNS except *alloc_tres*, with or without its unit: *mem=* is
	*mem_bytes=*. The job is compared as its _job.json_ shows it, so nothing is
	clipped.

sort=_NAME_, sort=^_NAME_
	Selects nothing. It orders _recent_ by a field, and the tables of _by_ by a
	column. The largest number or the first name comes first; ^ reverses that.
	Unknown values come last. A file without that column keeps its usual order.

A value is a list, separated by commas; a time takes one period. A ^ in front of
the list selects the jobs that the list does not. The word *unknown* matches an
unknown or empty value, and no number does. Write %2F for a slash, %2C for a
comma and %5E for a ^.

A number is _N_, _A_.._B_, _A_.. or .._B_, with both ends included. Without a
unit, it is in the column's own. The units are s, m, h and d; K, M, G, T and P;
J, kJ, MJ, Wh, kWh and MWh; and g, kg and t. *exit_code=* takes _code_ or
_code_:_signal_.

*name=*, *comment=*, *workdir=*, *submit_line=* and *constraints=* take globs.
*node=* (for *nodelist*) and *failed_node=* take ranges such as g[01-04]. Other
names match in any letter case. *account=* includes sub-accounts. Except for
*reason=* and *energy_method=*, a text matches if it does in any run of the job.

*comment=*, *workdir=* and *submit_line=* read the record of each job that the
other selectors match, so they are slow on a long history.

Hours, charges and energy are _clipped_: only the part inside the period counts.
So adjacent periods add up exactly. Efficiency covers the runs that ended in the
period. A job's own files are the same in every view.

# A VIEW

While the history is incomplete or stale, text files have a *Warning* line. In
JSON, *complete* is then false and *warnings* says why. While the history is
stale, the *eff*, *billing* and *info* of an active job also have that line.

A name that no job of the user, the account or _all_ has ever had also gives a
warning, in text and JSON. *complete* stays true then.

*usage* (labels)
	*From*, *To*, *Jobs*, *Billing* (billing-hours), *CPU* and *GPU* (hours),
	*Energy* (kWh) and *Cost*. Tables and a comparison with sreport follow.
	Running jobs count up to the last sync. *Shared GPU* has the hours of shards
	and MPS, as parts of a GPU.

	*CO2* is in kg, and includes the *PUE*. *Carbon Intensity* is the mean,
	weighted by energy. *Methods* gives each method's part of the energy.
	*Coverage* is the part of the jobs' core-hours that has energy, and CO2. It
	counts whole jobs, even if the period cuts them.

*usage.json* (stable)
	*from*, *to* (exclusive) and *currency*. The totals are *jobs*,
	*tres_seconds* (by TRES; memory in MiB-seconds), *gpu_alloc_s*, *cost*,
	*energy_j* and *co2_g*. Each row of *users*, *accounts*, *clusters*,
	*partitions*, *months* and *job_sizes* has a *name* and the same totals.
	Each row of *gpu_types* has *name* and *gpu_alloc_s*. *jobs_left_out* counts
	the jobs that are *damaged* or *impossible*, and those missing from each sum.
	Beside each *cost*, *jobs_without_price* counts the jobs that have time with
	no price.

	*sreport* has sreport's *tres_seconds*, and its *differences* from ours by
	cause: *reservations*, *not_rolled_up*, *suspension*, *purged*,
	*no_association* and *unexplained*. It is null if sreport cannot answer the
	same question. *sreport_error* then says why.

*utilization* (labels)
	How full the clusters were. It is only in _all_, with no selectors but
	periods, *cluster=*, *partition=* and *node=*. *From*, *To*, *Reported until*
	and *Capacity*. *CPU* and *GPU* give the part that was allocated, and the part
	of that which jobs really used. Tables by TRES, cluster and month follow.

*utilization.json* (stable)
	*from*, *to* (exclusive) and *reported_until*. *tres_seconds* has, for each
	TRES, *allocated*, *down*, *planned_down*, *planned*, *idle* and *reported*,
	as in *sreport cluster utilization*. *measured* is the time that was held by
	runs whose use is known. *used* is the part of it that they used. Each row of
	*clusters* and *months* has a *name* and its own *tres_seconds*.

	*capacity* is "sreport", or "nodes" with *partition=* or *node=*. Then
	*reported* is the size of today's nodes times the period, *allocated* is what
	jobs held of them, and sreport's other columns are null. If there are no
	figures, *tres_seconds* is null and *capacity_error* says why.

*eff* (labels)
	*Jobs*, *CPU Hours* and *GPU Hours*. Then, in percent, *CPU Efficiency*,
	*Memory Efficiency*, *Time Efficiency* and *GPU Efficiency*. Each is the total
	used divided by the total allocated. Advice and tables follow.

	In a view such as _array=1234_, *Failed Tasks* is a list for *sbatch --array*.
	It leaves out cancelled tasks. Tables give the least, median and most time
	and memory of the finished tasks, and the slowest tasks with their nodes.

	In _running_, the figures come from the live samples, and each job has a line.

*energy.json* (stable)
	*type* is JOB. *data* has *#Jobs*, *submit_time_first*, *submit_time_last*
	and several objects. *budgeting_levels* has each level of a job's
	_energy.json_ in J and kWh, and the CO2 in grams. *methods* has the number
	of jobs for each method. *jobs_known* has the number of jobs in each sum.
	*pue*, *carbon_intensity[g/kWh]*, *methods[J]* and *coverage* are as in
	_usage_. *coverage* has a fraction for each level and for CO2; that of GPU is
	of GPU-hours. GPU energy is null if jobs held GPUs and none has a figure.

*recent* (for people)
	One line for each of the newest 50 jobs, or of the first 50 by *sort=*.
	An array takes one line, such as 1234\_\*, unless the path has *array=* or
	*job=*. That line counts its tasks by state. It has their CPU and GPU
	efficiency together, and the most time and memory of any task.

	In _running_, each task has a line, with its nodes, its memory now and its
	idle GPUs. Below the table, *Pending* gives slurmctld's reason and the
	expected start.

*by*/_KEY_[,_KEY_[,_KEY_]] (stable)
	A table with a row for each value of the keys. See TABLES. The text is for
	people. Append *.tsv*, *.csv* or *.json* for a stable form.

*balance* (labels)
	This file exists only directly in _accounts/ACCOUNT_. If *acctfs.conf*(5)
	gives the account an allocation, the file has *From* and *To* for the
	allocation's year. It has these in hours: *Allocation*, *Used*, *Left*,
	*Running jobs can use*, *Queued jobs can use* and *Left after these jobs*.
	Each active job counts up to its time limit. *Pace* is the use per day over
	the last 30 days. *Runs out* is the date when nothing is left at that pace.

	Each *Allocation above* says when that of a parent account runs out.

	If the ledger has a deposit for the account or one above it, *Balance* is
	today's closing, as in _statement_. A table gives each deposit, what is left,
	what was lost as it expired, and when it ends at the pace of the last 30 days.
	*Deposits above* says whether those of parent accounts are used up. Their
	names and amounts appear only under visibility *open*.

	slurmctld's own numbers for the local cluster follow, as in *sshare*(1):
	*Shares*, *Decayed usage* in billing-seconds, and the number of *Limits*. A
	table gives the GrpTRESMins limits of the account and its users, in minutes.
	Limits of parent accounts appear only under visibility *open*. Slurm's usage
	decays and follows a QOS's UsageFactor. The allocation's usage does neither.

*statement* (labels)
	This file exists in _accounts/ACCOUNT/PERIOD_, with no other selector. It
	covers whole days, and includes the sub-accounts. *Ready* is *yes*, or *no* if
	it cannot be sent yet; a *Warning* then says why. *Closing* is *Opening* plus
	*Deposits*, less *Charges*, *Fees* and *Expired*. *Deposits* includes what
	accounts above paid. *Correction* appears if invoiced months before the period
	now come to another amount. Tables give the account's own ledger lines, and
	the charges by rate and by user.

*statement.json* (stable)
	*account*, *from*, *to*, *currency* and *ready*. The amounts are *opening*,
	*deposits*, *charges*, *fees*, *expired*, *closing* and *correction*.
	*from_above* is the part of *deposits* that accounts above paid. Each of
	*lines* has *date*, *kind*, *amount* and *note*. Each of *rates* and *users*
	has *name* and *charges*. Each of *corrections* has *month*, *invoiced* and
	*due*.

*today*, *yesterday*, *last-week*, *this-month*, *last-month*, *this-year*, *last-year*, *running* (stable)
	Links to selectors. They are listed only in views that have no selector.

*export*/*jobs.tsv* (stable)
	A header, then one row for each job, sorted by submit time. See COLUMNS.

*export*/*jobs.csv* (stable)
	The same for spreadsheets. Its header names the units: hours, kWh and GB.
	Times are local, without an offset.

*export*/*runs.tsv* (stable)
	One row for each run of those jobs: *id*, *run* (from 1), and the other
	COLUMNS for that run alone. A resized job's use may be with its last run.

*export*/*steps.tsv* (stable)
	One row for each step: *id*, *run*, *step*, *cluster*, *user*, *name*,
	*state*, *exit_code*, *start*, *end*, *elapsed_s*, *nodes*, *nodelist*,
	*cpus*, *ntasks*, *cpu_used_s*, *mem_peak_bytes*, *disk_read_bytes*,
	*disk_write_bytes* and *energy_j*. Nothing is clipped.

*export*/*jobs.jsonl* (stable)
	Each job's _job.json_, on one line.

*export*/*usage.tsv* (stable)
	One row for each *month*, *cluster*, *account* and *user*. It has *jobs*,
	the six clipped columns of COLUMNS, and *currency*.

*export*/*invoices.csv* (stable)
	This file exists in _all/PERIOD_, with no other selector. It covers whole
	days. Each row has only the account's own jobs and fees, so the rows add up to
	the whole. The columns are *account*, *parent*, *jobs*, *cpu_hours*,
	*gpu_hours*, *billing_hours*, *charges*, *fees*, *currency*, *correction* and
	*warning*. The warning begins with "cannot be sent yet" if that is so.

*export*/*report.html* (for people)
	Numbers and charts, on one page that loads no other files.

*jobs*/_ID_ (stable)
	A directory for each job.

# A JOB

[[ 1234
:[ a job, or a task or component by its raw id
|  1234_7
:  an array task
|  1234_pending
:  the pending tasks of an array
|  1234+1
:  a component of a heterogeneous job
|  1234@CLUSTER
:  a job of another cluster
|  1234~SUBMIT
:  an older job whose id was used again

A requeued or resized job has several _runs_, but one directory. The
modification time of the directory and its files is the job's end time. For an
active job, it is the time of the last change.

*eff* (labels)
	The lines of seff for the last run: *Job ID*, *Cluster*, *User/Group*,
	*State*, *CPU Utilized*, *CPU Efficiency*, *Job Wall-clock time*,
	*Memory Utilized*, *Memory Efficiency*. Then *Time Efficiency*,
	*GPU Efficiency* and any *Advice*. GPU efficiency needs *acctfs-node*(8),
	Prometheus, or a summary of jobstats in AdminComment. The usage of a running
	job needs one of the first two.

	A job with several runs also has *All runs*:
	the CPU efficiency of all its finished runs together.

*billing* (labels)
	*Job ID*, *Account*, *Partition*, *Charge* (billing-hours, all runs), *Rate*
	(per hour, as Slurm recorded it) and *Charged time*. *Cost* appears if a price
	is set. With rates or factors, a *Rules* line names those of each span of time.
	A table shows how the partition's weights give the rate.

*energy.json* (stable)
	*job_id*, *user_name*, *account*, *submit_time*, *start_time*, *end_time*,
	*used_walltime* (seconds) and *nodes*. *budgeting_levels* has the levels
	*CPU*, *GPU*, *Node* (the whole board) and *Overall* (Node times *pue*). Each
	has *energy[J]*, *energy[kWh]* and *error*. *CO2 emissions[g]* is Overall
	times the carbon intensity while the job ran. If it is null, *co2_error* says
	why. *coverage* is the fraction of the job's node-time that the energy is
	based on. *slurm_energy[J]* is Slurm's own value.

	*method* is the first of these that applies: *measured* (samples cover at
	least 90% of the node-time), *slurm* (Slurm's value for whole nodes),
	*slurm-share* (that value times the job's share of the nodes' cores), *model*
	(from configured watts), or *none*.

*info* (for people)
	The first line, *Summary*, says what happened: the signal or the usual meaning
	of the exit code, a lack of memory or time, the node that failed, who cancelled
	the job, or a step that failed in a job that completed. Then come the name,
	comment, times, request, allocation, runs and steps.

	*Waited* is the time from submission to start. *Queued* is the time from
	eligible to start, so it leaves out holds and dependencies.

	*Working directory* and *Submit line* are cut at 1,024 bytes. From Slurm 24.05
	there are also *Output* and *Error output*. A symbol such as _%r_ stays in a
	path if its value is not known.

	A pending job has squeue's *Reason* and its *Expected start*, and *Summary*
	explains the reason. They come from slurmctld, and are at most a minute old.
	The reason is unknown if slurmctld does not answer within half a second, or if
	the job is on another cluster. With _PrivateData=jobs_ in slurm.conf, only a
	mount whose visibility is private shows it. A job that ended without starting
	has its last recorded reason.

*nodes* (for people)
	The job's use of each node and GPU, from samples or from the summary of
	jobstats. It is live while the job runs.

*top* (for people)
	The job's busiest processes. The file exists only while the job runs, and
	only the job's owner can read it.

*job.json* (stable)
	The keys of COLUMNS, not clipped. *energy* holds the job's _energy.json_.
	There are also three lists.

	Each of the *runs* adds *raw_id*, *eligible*, *suspended_s* and *req_tres*.
	*cpu_source*, *mem_source* and *gpu_source* say where its CPU time, memory
	peak and GPU utilisation came from: *samples*, *prometheus*, *js1* or *slurm*.
	*mem_page_cache* is true if the peak is Slurm's and may include page cache.
	*cpu_inconsistent* is true if the run has more CPU time than its cores could
	give. *gpu_peak_percent* (Slurm's peak, not a mean), *array_tasks* and
	*array_task_count* appear where they apply.

	Each of the *steps* adds *run* (the number of its run), *user_cpu_s*,
	*system_cpu_s*, *task_cpu_average_s* and *task_cpu_maximum_s*. *mem_bytes*,
	*vmem_bytes*, *gpu_mem_bytes*, *gpu_peak_percent* and the disk keys each have
	the *total*, *average* and *maximum* over the tasks.

	*per_node* has an entry for each sampled *node*: *sampled_at*, *covered_s*
	(the time sampled), *metered_s* (the time with energy readings), *sources*,
	*cpus*, *cpu_used_s*, *mem_peak_bytes*, *cpu_j*, *gpu_j* and *node_j*. While
	the job runs, it also has *cpus_busy_now*, *mem_now_bytes*, *watts_now*, and
	the node's *load* and *tmp_free_bytes*. Its *gpus* have *index* (Slurm's;
	from jobstats, the minor number),
	*device*, *model*, *util_percent* (the mean), *mem_peak_bytes*,
	*mem_total_bytes* and *energy_j*. While the job runs, they also have
	*util_now_percent*, *util_recent_percent* and *mem_now_bytes*.

# THE CLUSTER

*nodes* (for people)
	Each node's state, its usable and free CPUs, memory and GPUs, and its watts.
	The watts come from *acctfs-node*(8), or else from Slurm. A node that accepts
	no jobs has nothing free. A GPU is not free while a job holds any of its
	shards or MPS. *Shared GPUs* counts those. From Slurm 23.11, it also says how
	much of them is left.

*gpus* (for people)
	The same for GPU nodes, by GPU type. A GPU's memory size comes from a type
	such as a100_80gb, from a feature such as gpumem_80gb, or else from
	*acctfs-node*(8).

*metrics* (stable)
	Prometheus's text format, for whoever may read _all/_. An unknown value has
	no series.

	These gauges are 0 or 1: *acctfs_sync_stale*, *acctfs_sync_complete*,
	*acctfs_sync_partial*, *acctfs_cache_damaged*, and *acctfs_source_failing*
	for each *source*. The others are *acctfs_sync_timestamp_seconds* (the last
	good sync), *acctfs_cache_jobs*, *acctfs_cache_size_bytes*,
	*acctfs_spool_nodes*, *acctfs_spool_late_nodes* and
	*acctfs_usage_timestamp_seconds* (how far the counters reach).
	*acctfs_info* has the labels *version* and *currency*.

	The counters have the labels *slurm_cluster*, *account*, *partition* and
	*began* (the cache's first count, in milliseconds since the epoch):
	*acctfs_usage_runs_total* (runs that started and have ended),
	*acctfs_usage_cpu_seconds_total*, *acctfs_usage_gpu_seconds_total*,
	*acctfs_usage_memory_byte_seconds_total* and
	*acctfs_usage_billing_seconds_total* (all as allocated),
	*acctfs_usage_cost_total* and *acctfs_usage_energy_joules_total* (without
	PUE). They never fall, so they do not follow every correction. Do not bill by
	them.

	To serve the file, link it into the directory of node_exporter's textfile
	collector, under a name that ends in _.prom_. node_exporter shows it to all
	who can connect. _/usr/share/acctfs/acctfs-alerts.yml_ has alert rules.
	_docs/metrics.md_ says more.

*partitions*/_NAME_[,_NAME_...] (labels)
	*Nodes*, *CPUs*, *Memory* and *GPUs*. *Billing* is the sum of the rates that
	jobs pay for each whole node. *Billing-hours a year* is Billing times 8,760
	times the configured *share*. Each node counts once, whatever its state, in
	the partition with the highest rate for it. An inventory file adds serial
	numbers, months of life left, and totals for future years as nodes retire.

*energy.json* (stable)
	The energy of the sampled nodes. *meter[J]* is the sum of *jobs[J]*,
	*unallocated[J]* and *system[J]*. *meter[W]*, *jobs[W]*, *unallocated[W]* and
	*system[W]* are the same for the last interval. Each entry of *nodes* has
	these keys, and *name*, *from*, *to*, *metered_s*, *idle[W]*, *sources* and
	*error*. *total* has the sums. There, *nodes* is the number of nodes, and
	*nodes_now* is the number whose watts are current.

# COLUMNS

The columns describe the last run, except *submit* and the clipped columns.

*id*, *cluster*, *user*, *account*, *partition*, *qos*, *name*, *state*, *reason*, *exit_code*, *priority*
	*id* has no @cluster. *exit_code* is _code_:_signal_.

*submit*, *start*, *end*, *wait_s*, *elapsed_s*, *timelimit_s*
	In TSV, times are ISO 8601 with an offset.

*nodes*, *nodelist*, *cpus*, *ntasks*, *gpus*, *gpu_type*, *mem_bytes*, *alloc_tres*
	What was allocated. *nodes* is a count.

*cpu_used_s*, *mem_peak_bytes*, *disk_read_bytes*, *disk_write_bytes*
	What was used. Slurm's memory peak may include page cache. In that case the
	peak comes from the node samples, if they cover the run.

*cpu_eff*, *mem_eff*, *time_eff*, *gpu_eff*, *gpus_idle*, *sampled_at*
	The first four are in percent. A GPU is idle if its mean use is below 5%.
	The mean covers the last ten minutes of a running job, or all of a finished
	job.

*cpu_alloc_s*, *gpu_alloc_s*, *billing_s*, *cost*, *energy_j*, *co2_g*
	These cover all runs, and are clipped to the view's period. As in sreport,
	suspended time is subtracted only from CPU time. *energy_j* is the level
	Node. *co2_g* is based on the level Overall.

*energy_method*
	The *method* of _energy.json_.

*eligible*, *queued_s*
	When the job could first start, and the time from then to its start.
	*wait_s* also counts holds and dependencies. A run that began with a resize
	has no *queued_s*.

*cpu_idle_s*, *gpu_idle_s*
	The measured core-seconds and GPU-seconds that were held and not used.

*reservation*, *wckey*, *comment*, *workdir*, *submit_line*, *constraints*, *failed_node*
	As in *sacct*(1). All but *reservation* and *comment* are unknown for a job
	that acctfs 1.0 stored, until it has been fetched again. A view that selects
	by them says so.

*gpu_shared_s*
	The GPU-seconds of shards and MPS, as their part of a GPU. It covers all
	runs and is clipped. *gpu_alloc_s* has whole GPUs only.

# TABLES

The keys of _by_ are these. *ls* shows them, and the longer names are typed.
*ls -l*, and *ls* with colours, compute each table to learn its size.

user, account, cluster, partition, qos, state, exit_code, name, gpu_type, reservation, wckey
	A row for each value. *account* is the job's own, never one above it.

node
	A run on several nodes is shared equally among them.

year, quarter, month, week, day
	These clip as periods do.

cpus, gpus, nodes, elapsed
	Buckets, such as 5..8 or 1h..4h. A time on a boundary is in the lower one.

The other counts, durations and names of COLUMNS work too, unless they are
clipped or slow to select by.

Each run counts under its own partition, state and nodes. The amounts of the
rows add up to the view. Times and buckets come in their own order, and other
keys by billing. A table may have 200,000 rows. After its keys, it has:

*jobs*, *runs*, *users*, *failed*
	Each counts in every row that has a part of it, so these need not add up.
	*failed* is the runs that ended FAILED, NODE_FAIL, BOOT_FAIL or OUT_OF_MEMORY.

*cpu_alloc_s*, *gpu_alloc_s*, *billing_s*, *cost*, *energy_j*, *co2_g*
	As in COLUMNS. The last three sum the runs for which they are known. If some
	time has no price, text and JSON warn, and TSV and CSV leave the cost empty.
	Without rates and factors, a run across the first date of *[prices]* has a
	cost only in rows that begin on or after that date. Set *price* to avoid this.

*cpu_eff*, *mem_eff*, *time_eff*, *gpu_eff*, *cpu_idle_s*, *gpu_idle_s*
	Like *failed*, these cover the runs that ended in the period.

*queued_p50_s*, *queued_p90_s*
	The median and the 90th percentile of the runs that began in the period.
	Quantiles are within 1%.

*elapsed_p50_s*, *elapsed_max_s*, *mem_peak_p50_bytes*, *mem_peak_max_bytes*
	Of the runs that ended in the period.

*gpu_shared_s*
	As in COLUMNS.

Text shows the columns that fit, always with the one of *sort=*, and a total.
JSON has *rows* and their *total*, beside *from*, *to*, *currency*, *complete*
and *warnings*. CSV is in hours, kWh and GB.

# ACCESS

The configuration key *visibility* says who may read a view. Root, SlurmUser,
and Slurm's operators and administrators may read all views.

*open*
	Everyone reads everything.

*members*
	Users read their own view, and the views of the accounts that they belong to
	or coordinate. A coordinator also reads the sub-accounts.

*private*
	Users read their own view, and the views of the accounts that they
	coordinate.

*auto*
	*open* if neither slurmdbd nor slurmctld has any PrivateData, else *private*.

Unless the visibility is *open*, only operators may read _all_ and
_cluster/energy.json_, or list _users_ and _accounts_. The other files in
_cluster_ follow slurmctld's PrivateData.

# ERRORS

EACCES
	The reader has no access.

EBUSY
	The reader has too many requests waiting.

EFBIG
	The file would be too large, or the table would have too many rows.

EHOSTDOWN
	The answer is not cached, and Slurm cannot be reached.

EINVAL
	A selector or a key is malformed, or there are too many. A selector that
	matches no job is no error: it gives an empty view.

EMFILE, ENFILE
	The reader (EMFILE), or all users together (ENFILE), have too many views open.

ENOENT
	There is no such user, account, partition or job.

EROFS
	Nothing can be written.

ESTALE
	The file changed while it was open, and the old version was dropped. Open it
	again.

# SEE ALSO

*acctfs*(1), *acctfs.conf*(5), *acctfs-node*(8)
