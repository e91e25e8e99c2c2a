#include "backend/formula/charge.h"

#include <math.h>

struct tenure run_tenure(const struct run *run, int64_t as_of)
{
    if (run->start == 0)
        return (struct tenure){0};
    const int64_t end = run_is_active(run) ? as_of : run->end;
    return (struct tenure){{run->start, MAX(run->start, end)}, run->suspended_s};
}

uint64_t run_elapsed_s(const struct run *run, int64_t as_of)
{
    return tenure_active_s(run_tenure(run, as_of), ALL_TIME);
}

uint64_t step_elapsed_s(const struct step *step, int64_t as_of)
{
    const struct tenure tenure = {{step->start, step->end ?: as_of}, step->suspended_s};
    return step->start != 0 ? tenure_active_s(tenure, ALL_TIME) : 0;
}

double tenure_cost(struct tenure tenure, uint64_t billing, struct period period,
                   const struct config *config)
{
    const struct period charged = period_intersect(tenure.held, period);
    if (config->n_prices == 0 ||
        (period_length_s(charged) > 0 && charged.from < config->prices[0].from))
        return NAN;

    double cost = 0;
    for (uint32_t i = 0; i < config->n_prices; i++) {
        const struct price *price = &config->prices[i];
        const struct period valid = {price->from,
                                     i + 1 < config->n_prices ? price[1].from : TIME_MAX};
        const uint64_t time_s = period_length_s(period_intersect(charged, valid));
        cost += (double)billing * (double)time_s / HOUR_S * price->per_hour;
    }
    return cost;
}

struct charge job_charge(const struct job *job, const struct config *config, struct period period,
                         int64_t as_of)
{
    struct charge charge = {0};
    for (uint32_t i = 0; i < job->n_runs; i++) {
        const struct tres *allocated = &job->runs[i].allocated;
        const struct tenure tenure = run_tenure(&job->runs[i], as_of);
        const uint64_t held_s = tenure_held_s(tenure, period);
        charge.cpu_s += allocated->cpus * tenure_active_s(tenure, period);
        charge.gpu_s += tres_gpus(allocated) * held_s;
        charge.billing_s += allocated->billing * held_s;
        charge.cost += tenure_cost(tenure, allocated->billing, period, config);
    }
    return charge;
}
