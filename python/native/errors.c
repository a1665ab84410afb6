// SPDX-License-Identifier: MIT
/* The exception for an error of the library. */
#include "native.h"

/* Returns NULL. */
void *raise_error(int code, const char *message)
{
	PyObject *args;

	if (code == ENOMEM)
		return PyErr_Format(PyExc_MemoryError, "%s", message);
	if (code == EINVAL || code == E2BIG)
		return PyErr_Format(PyExc_ValueError, "%s", message);

	args = Py_BuildValue("is", code, message);
	if (args) {
		PyErr_SetObject(PyExc_OSError, args);
		Py_DECREF(args);
	}
	return NULL;
}
