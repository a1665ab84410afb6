// SPDX-License-Identifier: MIT
/* bind() and where(). Each holds its buffer throughout, so nobody can free or resize it. */
#include "native.h"

#include "../../lib/base/util.h"

/* where() looks for signals after this many pages. */
#define PAGES_PER_QUERY 16384

/* From the lowest byte of a buffer to its highest. Some exporters leave out the strides of a contiguous one. */
static struct span span_of(const Py_buffer *view)
{
	struct span span = { view->buf, view->buf };

	if (!view->len || !view->strides) {
		span.end += view->len;
		return span;
	}
	for (int i = 0; i < view->ndim; i++) {
		Py_ssize_t reach = (view->shape[i] - 1) * view->strides[i];

		if (reach < 0)
			span.start += reach;
		else
			span.end += reach;
	}
	span.end += view->itemsize;
	return span;
}

/* Asks for no format, which NumPy cannot give for dates, and does not ask to write. */
static int get_buffer(PyObject *object, Py_buffer *view)
{
	return PyObject_GetBuffer(object, view, PyBUF_STRIDES);
}

static int bind_span(struct span span, const char *text, bool populate)
{
	unsigned int flags = PMBIND_F_MOVE;
	struct memid_policy policy;

	if (memid_policy_parse(&policy, text)) {
		raise_error(errno, memid_last_error());
		return -1;
	}
	if (populate && policy.mode != PMBIND_DEFAULT)
		flags |= PMBIND_F_POPULATE;
	if (policy.mode == PMBIND_BIND)
		flags |= PMBIND_F_STRICT;

	if (rebound_add(span)) {
		PyErr_NoMemory();
		return -1;
	}
	/* Freed arrays must not take the room, and this one must not be reused as it will lie. */
	handlers_trim();
	return bind_interruptibly(span, &policy, flags);
}

PyObject *native_bind(PyObject *Py_UNUSED(module), PyObject *args)
{
	const char *policy;
	PyObject *object;
	int populate, err;
	Py_buffer view;

	if (!PyArg_ParseTuple(args, "Osp:bind", &object, &policy, &populate) || get_buffer(object, &view))
		return NULL;
	err = bind_span(span_of(&view), policy, populate);
	PyBuffer_Release(&view);
	return err ? NULL : Py_NewRef(Py_None);
}

static int add_bytes(PyObject *totals, int id, size_t bytes)
{
	PyObject *key = PyLong_FromLong(id), *before = key ? PyDict_GetItem(totals, key) : NULL;
	PyObject *sum = key ? PyLong_FromSize_t(bytes + (before ? PyLong_AsSize_t(before) : 0)) : NULL;
	int err = sum ? PyDict_SetItem(totals, key, sum) : -1;

	Py_XDECREF(key);
	Py_XDECREF(sum);
	return err;
}

/* @extents has one entry for each page that the range can touch. */
static int add_range(PyObject *totals, const char *addr, size_t len, struct memid_extent *extents, size_t max)
{
	PyThreadState *thread = PyEval_SaveThread();
	ssize_t count = memid_where(addr, len, extents, max);
	int code = errno;

	PyEval_RestoreThread(thread);
	if (count < 0) {
		raise_error(code, memid_last_error());
		return -1;
	}
	for (const struct memid_extent *extent = extents; extent < extents + count; extent++)
		if ((extent->state == MEMID_RESIDENT || extent->state == MEMID_UNKNOWN) &&
		    add_bytes(totals, extent->id, extent->len))
			return -1;
	return PyErr_CheckSignals();
}

static PyObject *where_span(struct span span)
{
	size_t step = min_size(span_size(span), PAGES_PER_QUERY * page_size()), max = step / page_size() + 2;
	struct memid_extent *extents = malloc(max * sizeof(*extents));
	PyObject *totals = extents ? PyDict_New() : PyErr_NoMemory();

	for (size_t len; totals && span_size(span); span.start += len) {
		len = min_size(span_size(span), step);
		if (add_range(totals, span.start, len, extents, max))
			Py_CLEAR(totals);
	}
	free(extents);
	return totals;
}

PyObject *native_where(PyObject *Py_UNUSED(module), PyObject *object)
{
	PyObject *totals;
	Py_buffer view;

	if (get_buffer(object, &view))
		return NULL;
	totals = where_span(span_of(&view));
	PyBuffer_Release(&view);
	return totals;
}
