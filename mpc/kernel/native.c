/* The C kernel: argument checks and the choice of instruction set. The loops are in loops.h. */

#if !defined(__GNUC__) && !defined(__clang__)
#error "The kernel needs the vector types of GCC or Clang. The NumPy kernel will be used."
#endif

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <string.h>

#include "join.h"
#include "waksman.h"

/* Buffers come from Python and from the network, so nothing is assumed to be aligned. */
typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t pair __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t quad __attribute__((vector_size(64), aligned(1), may_alias));

enum { XOR, AND, MASK };
enum { GARBLE, EVALUATE };
enum { SCHEDULE = 11 * sizeof(block) };
enum { TAPS = 10, SIDE_BY_SIDE = 4, RUN = 64 }; /* of Ferret's code; RUN is the rows at a time */

static const uint64_t BLAKE_IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

typedef struct {
    const block *schedule, *delta, *a, *b; /* delta is NULL at the evaluator */
    block *out, *rows;
    size_t lanes;
    uint64_t tweak, domain;
} Gate;

#undef MIN
#define MIN(a, b) ((size_t)(a) < (size_t)(b) ? (size_t)(a) : (size_t)(b))
#define LOAD(at) (*(const vec *)(at))
#define STORE(at, value) (*(vec *)(at) = (value))
#define COUNT(first, domain) STRIDE(first, 1, domain)

/* Copy the first `size` bytes of each block to every `stride`th byte. */
static inline void scatter(uint8_t *out, size_t stride, const block *from, size_t n, size_t size) {
#define COPY(bytes) for (size_t i = 0; i < n; i++) memcpy(out + i * stride, from + i, bytes)
    switch (size) { /* a constant size compiles to one move */
    case 1: COPY(1); break;
    case 2: COPY(2); break;
    case 4: COPY(4); break;
    case 8: COPY(8); break;
    case 16: COPY(16); break;
    default: COPY(size);
    }
}

/* Each includes loops.h, and gives expand_key, CALL, supported_levels and the levels' NAMES. */
#if defined(__x86_64__)
#include "x86.h"
#elif defined(__AARCH64EL__)
#include "arm.h"
#else
#error "The kernel is for x86-64 and 64-bit ARM. The NumPy kernel will be used."
#endif

static int best_level; /* the levels from 1 to this one run here */

#define RUN_IF(valid, statement) \
    const int ok = level >= 1 && level <= best_level && (valid); \
    if (ok) { Py_BEGIN_ALLOW_THREADS statement; Py_END_ALLOW_THREADS }

static PyObject *finish(int ok, Py_buffer *buffers, int count) {
    while (count--) PyBuffer_Release(buffers + count);
    if (ok) Py_RETURN_NONE;
    PyErr_SetString(PyExc_ValueError, "the kernel got a buffer, index or level that does not fit");
    return NULL;
}

/* Whether a buffer holds exactly `count` items of `size` bytes, without overflow. */
static int holds(const Py_buffer *buffer, Py_ssize_t count, Py_ssize_t size) {
    return size > 0 && buffer->len % size == 0 && buffer->len / size == count;
}

static PyObject *py_expand(PyObject *self, PyObject *args) {
    Py_buffer b[2]; /* keys, schedules */
    int level;
    if (!PyArg_ParseTuple(args, "iy*w*", &level, b, b + 1)) return NULL;
    const Py_ssize_t count = b[0].len / 16;
    RUN_IF(holds(b, count, 16) && holds(b + 1, count, SCHEDULE),
           for (Py_ssize_t i = 0; i < count; i++)
               expand_key((block *)b[0].buf + i, (block *)b[1].buf + 11 * i))
    return finish(ok, b, 2);
}

static int gates_fit(const Py_buffer *list, size_t slots, const Py_buffer *rows, Py_ssize_t lanes) {
    if (list->len % 16 || (uintptr_t)list->buf % 4) return 0;
    Py_ssize_t ands = 0;
    for (const uint32_t *g = list->buf, *end = g + list->len / 4; g < end; g += 4) {
        if (g[0] > MASK || g[1] >= slots || g[2] >= slots || g[3] >= slots) return 0;
        ands += g[0] == AND;
    }
    return holds(rows, ands, 32 * lanes);
}

static PyObject *py_run_gates(PyObject *self, PyObject *args) {
    Py_buffer b[5]; /* schedule, gates, wires, delta (empty at the evaluator), tables */
    int level;
    Py_ssize_t lanes;
    unsigned long long tweak, domain;
    if (!PyArg_ParseTuple(args, "iy*y*w*ny*y*KK", &level, b, b + 1, b + 2, &lanes, b + 3, b + 4,
                          &tweak, &domain))
        return NULL;
    Gate gate = {.schedule = b[0].buf, .delta = b[3].len ? b[3].buf : NULL, .rows = b[4].buf,
                 .lanes = lanes, .tweak = tweak, .domain = domain};
    RUN_IF(b[0].len == SCHEDULE && lanes > 0 && lanes < 1 << 24 &&
               (b[3].len == 0 || (b[3].len == 16 && !b[4].readonly)) &&
               gates_fit(b + 1, b[2].len / (16 * lanes), b + 4, lanes),
           CALL(run_gates, gate, b[1].buf, b[1].len / 16, b[2].buf))
    return finish(ok, b, 5);
}

static PyObject *py_pads(PyObject *self, PyObject *args) {
    Py_buffer b[4]; /* schedule, keys, offset, out */
    int level;
    Py_ssize_t width;
    unsigned long long tweak, domain;
    if (!PyArg_ParseTuple(args, "iy*y*y*KKw*n", &level, b, b + 1, b + 2, &tweak, &domain, b + 3,
                          &width))
        return NULL;
    const Py_ssize_t count = b[1].len / 16;
    RUN_IF(b[0].len == SCHEDULE && holds(b + 1, count, 16) && b[2].len == 16 &&
               holds(b + 3, count, width),
           CALL(pads, b[0].buf, b[1].buf, count, *(block *)b[2].buf, tweak, domain, b[3].buf, width))
    return finish(ok, b, 4);
}

static PyObject *py_stream(PyObject *self, PyObject *args) {
    Py_buffer b[2]; /* schedule, out */
    int level;
    unsigned long long counter;
    if (!PyArg_ParseTuple(args, "iy*Kw*", &level, b, &counter, b + 1)) return NULL;
    RUN_IF(b[0].len == SCHEDULE && b[1].len % 16 == 0,
           CALL(stream, b[0].buf, counter, b[1].buf, b[1].len / 16))
    return finish(ok, b, 2);
}

static PyObject *py_extend(PyObject *self, PyObject *args) {
    Py_buffer b[4]; /* schedules, delta, corrections, out */
    int level;
    unsigned long long counter;
    if (!PyArg_ParseTuple(args, "iy*Ky*w*w*", &level, b, &counter, b + 1, b + 2, b + 3))
        return NULL;
    const Py_ssize_t blocks = b[2].len / (32 * 16);
    RUN_IF(holds(b, 512, SCHEDULE) && b[1].len == 16 && holds(b + 2, blocks, 32 * 16) &&
               holds(b + 3, blocks, 128 * 16),
           CALL(extend, b[0].buf, counter, b[1].buf, b[2].buf, blocks, b[3].buf))
    return finish(ok, b, 4);
}

static PyObject *py_grow(PyObject *self, PyObject *args) {
    Py_buffer b[5]; /* schedule, root, paths (empty at the sender), sums, out */
    int level, depth;
    unsigned long long tweak, domain;
    if (!PyArg_ParseTuple(args, "iy*y*y*w*iKKw*", &level, b, b + 1, b + 2, b + 3, &depth, &tweak,
                          &domain, b + 4))
        return NULL;
    const int sane = depth > 0 && depth <= 24;
    const Py_ssize_t trees = sane ? b[3].len / (16 * depth) : 0;
    RUN_IF(sane && b[0].len == SCHEDULE && b[1].len == 16 && holds(b + 3, trees, 16 * depth) &&
               (b[2].len == 0 || (holds(b + 2, trees, 4) && (uintptr_t)b[2].buf % 4 == 0)) &&
               holds(b + 4, trees, 16 << depth),
           CALL(grow, b[0].buf, *(block *)b[1].buf, b[2].len ? b[2].buf : NULL, b[3].buf, trees,
                depth, tweak, domain, b[4].buf))
    return finish(ok, b, 5);
}

static PyObject *py_encode(PyObject *self, PyObject *args) {
    Py_buffer b[3]; /* schedule, secrets, out */
    int level, width;
    unsigned long long first;
    if (!PyArg_ParseTuple(args, "iy*Ky*w*i", &level, b, &first, b + 1, b + 2, &width)) return NULL;
    const int sane = width == 1 || width == SIDE_BY_SIDE;
    const Py_ssize_t size = sane ? b[1].len / (16 * width) : 0;
    RUN_IF(size > 0 && size <= 1 << 30 && (size & (size - 1)) == 0 && b[0].len == SCHEDULE &&
               holds(b + 1, size, 16 * width) && first % RUN == 0 &&
               b[2].len % (16 * RUN * width) == 0,
           CALL(encode, b[0].buf, first, b[1].buf, (uint32_t)size - 1, width, b[2].buf,
                b[2].len / (16 * width)))
    return finish(ok, b, 3);
}

static void add_where(const uint8_t *bits, block added, block *out, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] ^= added & -(uint64_t)(bits[i] & 1);
}

static PyObject *py_add_where(PyObject *self, PyObject *args) {
    Py_buffer b[3]; /* bits, block, out */
    int level;
    if (!PyArg_ParseTuple(args, "iy*y*w*", &level, b, b + 1, b + 2)) return NULL;
    RUN_IF(b[1].len == 16 && holds(b + 2, b[0].len, 16),
           add_where(b[0].buf, *(block *)b[1].buf, b[2].buf, b[0].len))
    return finish(ok, b, 3);
}

static PyObject *py_select_sums(PyObject *self, PyObject *args) {
    Py_buffer b[3]; /* bits, sums, out */
    int level;
    Py_ssize_t columns;
    if (!PyArg_ParseTuple(args, "iy*y*w*n", &level, b, b + 1, b + 2, &columns)) return NULL;
    const int sane = columns > 0 && columns < 1 << 22 && columns % 16 == 0;
    const Py_ssize_t bytes = sane ? b[1].len / (256 * columns) : 0;
    const Py_ssize_t rows = sane ? b[2].len / (8 * columns) : 0;
    RUN_IF(sane && holds(b + 1, bytes, 256 * columns) && holds(b + 2, rows, 8 * columns) &&
               holds(b, rows, bytes),
           CALL(select_sums, b[0].buf, rows, bytes, b[1].buf, columns / 2, b[2].buf))
    return finish(ok, b, 3);
}

static PyObject *py_route(PyObject *self, PyObject *args) {
    Py_buffer b[3]; /* order, scratch, settings */
    int level, routed = 0;
    if (!PyArg_ParseTuple(args, "iy*w*w*", &level, b, b + 1, b + 2)) return NULL;
    const Py_ssize_t count = b[0].len / 4;
    RUN_IF(count > 1 && count <= INT32_MAX && holds(b, count, 4) && holds(b + 1, count + 1, 16) &&
               (uintptr_t)b[1].buf % 4 == 0 && holds(b + 2, count / 2, 2 * route_levels(count)),
           routed = route(b[0].buf, count, b[1].buf, b[2].buf))
    return finish(routed, b, 3);
}

static PyObject *py_digests(PyObject *self, PyObject *args) {
    Py_buffer b[4]; /* data, ends, salt, out */
    int level, done = 0;
    Py_ssize_t width;
    if (!PyArg_ParseTuple(args, "iy*y*y*w*n", &level, b, b + 1, b + 2, b + 3, &width)) return NULL;
    const Py_ssize_t count = b[1].len / 8;
    RUN_IF(holds(b + 1, count, 8) && b[2].len == 16 && holds(b + 3, count, width),
           done = CALL(digests, b[0].buf, b[0].len, b[1].buf, count, *(block *)b[2].buf, b[3].buf,
                       width))
    return finish(done, b, 4);
}

/* `holds`, for a buffer that is read as numbers of `unit` bytes. */
static int holds_aligned(const Py_buffer *buffer, Py_ssize_t count, Py_ssize_t size, size_t unit) {
    return holds(buffer, count, size) && (!count || (uintptr_t)buffer->buf % unit == 0);
}

/* `finish`, for a loop that says whether it found a solution. */
static PyObject *answer(int result, Py_buffer *buffers, int count) {
    PyObject *none = finish(result != UNFIT, buffers, count);
    Py_XDECREF(none);
    return none ? PyBool_FromLong(result) : NULL;
}

static PyObject *py_place(PyObject *self, PyObject *args) {
    Py_buffer b[3]; /* choices, table, scratch */
    int level, result = UNFIT;
    if (!PyArg_ParseTuple(args, "iy*w*w*", &level, b, b + 1, b + 2)) return NULL;
    const Py_ssize_t keys = b[0].len / 12, bins = b[1].len / 4;
    RUN_IF(keys <= INT32_MAX && bins <= INT32_MAX && holds_aligned(b, keys, 12, 4) &&
               holds_aligned(b + 1, bins, 4, 4) && holds_aligned(b + 2, bins, 8, 4),
           result = place(b[0].buf, keys, b[1].buf, bins, b[2].buf))
    return answer(result, b, 3);
}

/* With room for pivots this solves for the cells, and without it adds them to the values. */
static PyObject *py_bands(PyObject *self, PyObject *args) {
    Py_buffer b[4]; /* bands, values, cells, pivots */
    int level, result = UNFIT;
    Py_ssize_t words;
    if (!PyArg_ParseTuple(args, "iy*w*w*w*n", &level, b, b + 1, b + 2, b + 3, &words)) return NULL;
    const int sane = words > 0 && words < 1 << 28 && words % 2 == 0;
    const Py_ssize_t count = b[0].len / 24, size = sane ? b[2].len / (8 * words) : 0;
    RUN_IF(size >= BAND && holds_aligned(b, count, 24, 8) &&
               holds_aligned(b + 1, count, 8 * words, 8) &&
               holds_aligned(b + 2, size, 8 * words, 8) &&
               (!b[3].len || holds_aligned(b + 3, size, 16, 8)),
           result = b[3].len
                        ? solve_bands(b[0].buf, count, b[1].buf, b[2].buf, size, words, b[3].buf)
                        : add_bands(b[0].buf, count, b[2].buf, size, words, b[1].buf))
    return answer(result, b, 4);
}

static PyObject *py_name(PyObject *self, PyObject *args) {
    int level;
    if (!PyArg_ParseTuple(args, "i", &level)) return NULL;
    if (level < 1 || level > best_level) return finish(0, NULL, 0);
    return PyUnicode_FromString(NAMES[level - 1]);
}

static PyMethodDef methods[] = {
    {"name", py_name, METH_VARARGS, NULL},
    {"expand", py_expand, METH_VARARGS, NULL},
    {"run_gates", py_run_gates, METH_VARARGS, NULL},
    {"pads", py_pads, METH_VARARGS, NULL},
    {"stream", py_stream, METH_VARARGS, NULL},
    {"extend", py_extend, METH_VARARGS, NULL},
    {"grow", py_grow, METH_VARARGS, NULL},
    {"encode", py_encode, METH_VARARGS, NULL},
    {"add_where", py_add_where, METH_VARARGS, NULL},
    {"select_sums", py_select_sums, METH_VARARGS, NULL},
    {"route", py_route, METH_VARARGS, NULL},
    {"digests", py_digests, METH_VARARGS, NULL},
    {"place", py_place, METH_VARARGS, NULL},
    {"bands", py_bands, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void) {
    best_level = supported_levels();
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "LEVEL", best_level) < 0) Py_CLEAR(module);
    return module;
}
