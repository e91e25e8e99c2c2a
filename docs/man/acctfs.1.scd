acctfs(1)

# NAME

acctfs - mount a Slurm cluster's accounting as plain files

# SYNOPSIS

*acctfs* [*-f*] [*-c* _FILE_] [*-o* _KEY_=_VALUE_,...] _MOUNTPOINT_

*acctfs* [*-c* _FILE_] [*-o* _KEY_=_VALUE_,...] *doctor* | *sync*

*acctfs* [*-c* _FILE_] [*-o* _KEY_=_VALUE_,...] *check* [_PERIOD_ | *salvage* _FOLDER_]

# DESCRIPTION

*acctfs* copies slurmdbd's job records into a cache on local disk, and keeps the
cache current. It serves the cache as the read-only tree of *acctfs*(5), even
while Slurm is down.

The tree appears at once. Older jobs are then fetched in the background, newest
first. The file _status_ shows the progress.

If root starts the mount, it serves every user, as far as the key *visibility*
allows. If another user starts it, it holds only that user's accounts, and
nobody else can read it. Such a mount polls Slurm only while it is being read.

If an earlier *acctfs* left a dead mount at _MOUNTPOINT_, that mount is removed.
To unmount, use *umount*(8), *fusermount3 -u*, or SIGTERM.

*acctfs* starts *acctfs-fetch* to make all calls to Slurm. Keep the two programs
in the same directory. Do not run *acctfs-fetch* by hand.

Slurm's plugin tls/s2n needs Slurm 25.05.1 or later. In 25.05.0, the plugin needs
a symbol that libslurm does not export.

# OPTIONS

*-c*, *--config* _FILE_
	Read _FILE_ instead of the default configuration.

*-f*, *--foreground*
	Stay in the foreground and log to standard error. Without this option, the
	command returns once the tree is mounted, and the daemon logs to syslog.

*-o*, *--options* _KEY_=_VALUE_,...
	Set global keys of *acctfs.conf*(5). They override the file. A value cannot
	contain a comma.

	*config=*_FILE_ is the same as *-c*. *allow_other* lets a user other than root
	serve all users. The generic options of *fstab*(5) are accepted and ignored.

*-h*, *--help*
	Print a short help text.

*-V*, *--version*
	Print the version.

# COMMANDS

To mount on a directory that has the name of a command, write a path, such as
_./doctor_.

*doctor*
	Check Slurm, this machine and the configuration. A line marked *gap* says
	which values will be unknown, and what to set. A line marked *FAIL* says what
	you must fix, and makes the exit status 1.

	The lines *Prometheus* name the exporters that the server has, and how far
	back each reaches.

	The line *rules* names rates and factors that apply to no job in the cache.
	The line *accounts* names accounts of the configuration and the ledger that
	Slurm does not have.

	The line *plugins* lists the symbols that a Slurm plugin needs and libslurm
	lacks. *acctfs-fetch* dies when the plugin uses such a symbol. That may happen
	only during an outage. Then _status_ and the log name the symbol too.

*sync*
	Fill the cache, show a progress bar, and exit. The cache must not be mounted.

*check* [_PERIOD_]
	Verify every record in the cache. The cache may be mounted. If it is damaged,
	the next start sets it aside.

	With _PERIOD_, also compare the runs that ended in that period with slurmdbd.
	The command fails if a run is missing or differs. *acctfs*(5) says how to
	write a period.

*check salvage* _FOLDER_
	Copy the undamaged records from _FOLDER_ into the cache. _FOLDER_ is a
	backup, or a damaged store that *acctfs* has set aside. The cache must not be
	mounted.

# SIGNALS

SIGHUP
	Read the configuration again. If it has an error, or its filesystem does not
	answer in 5 seconds, that is logged and the old configuration stays in use.

SIGINT, SIGTERM
	Unmount and exit.

SIGUSR1
	Log how many requests the kernel has made.

# ENVIRONMENT

*SLURM_CONF*
	The path of slurm.conf, as for Slurm's own commands.

*SLURM_CONF_SERVER*
	On a configless node, the slurmctld to ask for slurm.conf.

*TZ*
	The time zone, unless the key *timezone* is set.

# FILES

_/etc/acctfs.conf_
	The default configuration. A build for another prefix uses _etc_ under that
	prefix. *acctfs doctor* prints the path.

_/etc/default/acctfs_
	The environment of *acctfs.service*. *ACCTFS_MOUNT* sets the mount point. The
	default is _/acct_.

_/var/cache/acctfs_, _/var/tmp/acctfs-UID-RANDOM_
	The default cache directory: the first for root, the second for other users.

# EXIT STATUS

The status is 0 on success. On failure it is not 0, and one line names the cause.

# EXAMPLES

A mount of your own:

```
mkdir ~/acct && acctfs ~/acct
cat ~/acct/me/recent
fusermount3 -u ~/acct
```

A line for _/etc/fstab_:

```
acctfs  /acct  fuse.acctfs  _netdev,nofail,visibility=members  0 0
```

# SEE ALSO

*acctfs*(5), *acctfs.conf*(5), *acctfs-node*(8), *sacct*(1), *sreport*(1)
