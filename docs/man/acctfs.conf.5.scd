acctfs.conf(5)

# NAME

acctfs.conf - configuration of acctfs and acctfs-node

# DESCRIPTION

_/etc/acctfs.conf_ is an INI file in UTF-8, of at most 1 MiB. Both programs work
without it. Global keys come before the first section, and can also be given
with *acctfs -o*. An unknown key, a key given twice or a bad value stops the
program with one line that names file, key and cause.

A comment begins with # or ; at the start of a line or after a space. Letter
case does not matter in keys and section names, and a value may be quoted. An
empty value unsets a key that has no default. A relative path begins at the
file's folder, or with *-o* at the working folder.

SIGHUP makes either program read the file again. Files are computed when they
are read, so a new PUE, price or carbon figure applies to all history.

# GLOBAL KEYS

*cache_dir*
	The cache's folder, on a local disk. One *acctfs* uses it at a time, and a
	change needs a restart. The default is _/var/cache/acctfs_ for root. Anyone
	else gets a private folder in _/var/tmp_, also when the default file names
	a folder that is not theirs.

*spool_dir*
	The folder, on a shared filesystem, in which *acctfs-node*(8) leaves its
	samples.

*poll*
	Seconds between looks at the whole queue, from 1 to 86400; default 30. Jobs
	that end are found within seconds, whatever this is.

*visibility*
	*open*, *members*, *private*, or the default *auto*. See ACCESS in
	*acctfs*(5).

*dbd_private_data*
	The value of PrivateData in slurmdbd.conf, or *none*. It is used only if
	slurmdbd does not tell, as Slurm 26.05 does not; without it, *auto* then
	means *private*.

*timezone*
	Where days and months begin: a name such as *Europe/Zurich*, or an offset
	such as *+05:30*. The default is this machine's. Totals agree with sreport
	only in slurmdbd's zone.

*date_order*
	How to read 01/02/2025: *dmy*, *mdy*, or the default *auto*, which refuses
	it unless another date of the same column settles the matter.

*price*
	The price of a billing-hour, until the first date in *[prices]*. Without a
	price, cost is unknown.

*currency*
	Printed after costs.

*pue*
	The data centre's energy over that of its nodes, from 1 to 10; default 1.

*carbon*
	Grams of CO2 per kWh, from 0 to 5000, or the path of a carbon file. Without
	it, CO2 is unknown.

*carbon_fallback*
	Grams per kWh for the hours that the carbon file lacks. Without it, a job
	that ran in such an hour has unknown CO2.

*carbon_column*, *carbon_time_column*
	The carbon file's columns of intensities and of times, each by its number
	from 1, its title, or a part of its title.

*carbon_timezone*
	The zone of those times in the carbon file that name none.

*share*
	The part of a partition's billing-hours that can be handed out, from 0 to
	1; default 1.

*inventory*
	The path of an inventory file.

*node_life_months*
	How long a node stays in service unless the inventory says; default 60.

# [prices]

Each line is _DATE_ = _PRICE_. The price holds from the start of that day until
the next date. A job that crosses a date pays both prices, each for its part.

# [account NAME]

A yearly allocation for an account together with those below it. The account's
_balance_ shows it; nothing enforces it.

*allocation*
	Hours a year. Required.

*resource*
	What the hours are of: *billing* (the default), *cpu* or *gres/gpu*.

*year_start*
	The day on which its year begins, as _MM_-_DD_; default 01-01.

# [power NAME]

The power of one kind of node, for the energy method *model* and for the
sampler. _NAME_ is only a label. A node follows the first section that lists it.

*nodes*
	A list such as *g[01-16],h1*, or *ALL*. Required.

*idle_watts*
	One whole node without jobs. Required, unless the section only sets
	*meter_lacks_gpus*.

*busy_watts*
	One whole node with every CPU busy and its GPUs idle.

*gpu_watts*
	What each GPU adds while a job holds it.

*cpus*
	The CPUs of one node, for jobs whose nodes Slurm no longer has.

*meter_lacks_gpus*
	*yes* if the node's own meter leaves out its GPUs, which the sampler then
	adds; default *no*.

# [sampler]

*interval*
	Seconds between samples, from 1 to 3600; default 30.

*keep_days*
	Days for which the spool keeps samples; default 7. What a cache has taken
	from the spool stays in the cache.

*ignore_sources*
	A comma list of the sources in *acctfs-node*(8) that are not to be used.

# NUMBERS AND DATES

A number may have a decimal point or comma, and marks between its thousands.
Where both readings are possible, as for a price of 1,250 or an allocation of
500.000, it is refused.

A date may be written 2025-06-30, 30.06.2025, 30/06/2025, 6/30/25, 30 Jun 2025
or June 30, 2025, with or without a time and an offset; or as seconds since the
epoch. A month alone, 2025-06, is its first day.

# CSV FILES

Cells are separated by commas, semicolons, tabs or bars. Title rows, empty rows
and other columns are passed over. A file may have 32 MiB, a million rows and
100 columns. A row that cannot be read is an error that names its line, and
*acctfs doctor* shows what was made of each file.

## The carbon file

```
Datetime (UTC),Carbon intensity g/kWh
2025-06-30 12:00,114.4
2025-06-30 13:00,117.7
```

The columns are found by their cells and titles. If several fit, as in the
exports of Electricity Maps, the error lists them, and *carbon_column = direct*
or *carbon_column = LCA* chooses. Date and time of day may have a column each.
A title that says kg/kWh, t/MWh or lb/MWh is converted.

A time without an offset is in *carbon_timezone*; else in UTC if the column's
title says so; else in *timezone*.

A row holds from its time until the next row's. Before missing rows, and at the
end, it holds for the file's usual step. A row without a value covers nothing.

The file is read again when it changes. If it has gone bad, that is logged and
the figures last read stay.

## The inventory file

```
node,serial,purchased,life_years
g01,CZ2041A,2022-06-15,5
c[01-40],,2024-01,6
```

It needs a header, with *node* and at least one of *serial*, *purchased* and
*retires*. *life_months* or *life_years* replaces *node_life_months*, and
*retires* replaces both. Usual synonyms, such as Hostname, Serial number,
Purchase date and End of life, are understood. It may list 100,000 nodes, and is
read whenever a file in _cluster/partitions_ is.

# EXAMPLE

```
spool_dir = /shared/acctfs-spool
visibility = members
pue = 1.2
carbon = grid.csv
carbon_fallback = 120
price = 0.015
currency = EUR

[prices]
2026-01-01 = 0.020

[account chem]
allocation = 250000
year_start = 04-01
```

# SEE ALSO

*acctfs*(1), *acctfs*(5), *acctfs-node*(8)
