# shellcheck shell=bash
# bats looks for this beside the file that it runs.

# shellcheck source=tests/mount/setup_suite.bash
source "$(dirname "${BASH_SOURCE[0]}")/../mount/setup_suite.bash"
