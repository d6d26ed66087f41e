// SPDX-License-Identifier: MIT
/*
 * spin MS [COMMAND...]: spends that much CPU time in one function, then becomes COMMAND. It is
 * built several times, with other names for that function. $SPIN_COMM renames the thread.
 */
#include <sys/prctl.h>

#include "program.h"

#ifndef SYMBOL
#define SYMBOL "spin"
#endif

void spin(long ms) __asm__(SYMBOL);

NAMED void spin(long ms)
{
	burn_ms(ms);
}

int main(int argc, char **argv)
{
	if (getenv("SPIN_COMM"))
		prctl(PR_SET_NAME, getenv("SPIN_COMM"));
	spin(number_argument(argc, argv, 1));
	if (argc > 2 && execv(argv[2], argv + 2))
		err(1, "%s", argv[2]);
	return 0;
}
