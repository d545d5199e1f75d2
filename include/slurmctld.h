/*
 * What the job_submit plugin sees of Slurm: its public header, and the few symbols that Slurm
 * exports to plugins without declaring them there. They resolve when slurmctld loads the plugin.
 */

#ifndef FORETIME_SLURMCTLD_H
#define FORETIME_SLURMCTLD_H

#include <slurm/slurm.h>
#include <slurm/slurm_version.h>

/* The running configuration. slurmctld holds its read lock while it calls a plugin. */
extern slurm_conf_t slurm_conf;

/* Slurm frees the strings of a job, so they must come from its allocator. */
extern char *slurm_xstrdup(const char *text);
extern void slurm_xfree(void **pointer);

/* slurmctld's log. */
extern void slurm_info(const char *format, ...);

#endif
