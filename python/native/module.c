// SPDX-License-Identifier: MIT
/* memoryids._native: its table of functions, and those that are one call of the library. */
#include "native.h"

#include "../../lib/heap/arena.h"

/* The fields of memoryids.Id, in order. */
static PyObject *tuple_of(const struct memid_info *info)
{
	return Py_BuildValue("IssiKKKKKKszO", info->id, info->class_name, info->class_reason, info->node,
			     (unsigned long long)info->size, (unsigned long long)info->free,
			     (unsigned long long)info->read_bandwidth, (unsigned long long)info->write_bandwidth,
			     (unsigned long long)info->read_latency, (unsigned long long)info->write_latency,
			     info->local_cpulist, info->device, info->coherent ? Py_True : Py_False);
}

static PyObject *native_ids(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	struct memid_list *list = memid_list_new();
	PyObject *result;

	if (!list)
		return raise_error(errno, memid_last_error());

	result = PyList_New((Py_ssize_t)memid_list_count(list));
	for (size_t i = 0; result && i < memid_list_count(list); i++) {
		PyObject *tuple = tuple_of(memid_list_get(list, i));

		if (!tuple || PyList_SetItem(result, (Py_ssize_t)i, tuple))
			Py_CLEAR(result);
	}
	memid_list_free(list);
	return result;
}

static PyObject *native_trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	handlers_trim();
	return Py_NewRef(Py_None);
}

static PyObject *native_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
	return PyUnicode_FromString(memid_version());
}

static PyMethodDef methods[] = {
	{ "bind", native_bind, METH_VARARGS, NULL },
	{ "ids", native_ids, METH_NOARGS, NULL },
	{ "new_handler", native_new_handler, METH_VARARGS, NULL },
	{ "set_handler", native_set_handler, METH_VARARGS, NULL },
	{ "take_failure", native_take_failure, METH_NOARGS, NULL },
	{ "trim", native_trim, METH_NOARGS, NULL },
	{ "version", native_version, METH_NOARGS, NULL },
	{ "where", native_where, METH_O, NULL },
	{}
};

static PyModuleDef definition = {
	.m_base = PyModuleDef_HEAD_INIT,
	.m_name = "memoryids._native",
	.m_size = -1,
	.m_methods = methods,
};

PyMODINIT_FUNC PyInit__native(void)
{
	/* NumPy asks for huge pages unless this is 0. */
	const char *wanted = getenv("NUMPY_MADVISE_HUGEPAGE");

	arenas_want_thp = !wanted || strcmp(wanted, "0") != 0;
	return PyModule_Create(&definition);
}
