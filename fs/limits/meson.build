fs_sources += files('budget.c', 'priority.c', 'result_cache.c', 'slot.c', 'work_queue.c')
