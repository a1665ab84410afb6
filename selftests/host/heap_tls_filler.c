// SPDX-License-Identifier: GPL-2.0
/* A library that takes a little of glibc's static TLS. */
_Thread_local long filler __attribute__((tls_model("initial-exec")));

long *filler_address(void)
{
	return &filler;
}
