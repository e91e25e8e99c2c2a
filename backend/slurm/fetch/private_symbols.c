/*
 * Slurm's storage plugin names a message when it logs a lost connection, through functions that
 * libslurm keeps to itself. Without these the process would die there of a missing symbol.
 */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char *slurmdbd_msg_type_2_str(int type, int as_enum);
EXPORTED const char *rpc_num2string(int type);

const char *slurmdbd_msg_type_2_str(int type, int as_enum __attribute__((unused)))
{
    return rpc_num2string(type);
}

const char *rpc_num2string(int type __attribute__((unused)))
{
    return "request";
}
