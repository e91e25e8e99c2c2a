/* Tells the scheduler how urgent the calling thread is. The threads that it starts inherit that. */
#pragma once

/* For a thread whose work is brief. From Linux 6.12 on, it then gets a busy core sooner. */
void thread_ask_for_short_slices(void);

/* For a thread whose work is long. It cannot be undone. */
void thread_lower_priority(void);
