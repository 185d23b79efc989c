// Capsules with destructors. One made with ctypes would lose any exception that is being raised as
// it runs.
#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <stdlib.h>

#include "pqgpu.h"

// A release may call the driver, so other threads run meanwhile.
#define WITHOUT_GIL(call)                        \
  do {                                           \
    PyThreadState* thread = PyEval_SaveThread(); \
    call;                                        \
    PyEval_RestoreThread(thread);                \
  } while (0)

static void* content(PyObject* capsule) {
  return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
}

#define DESTRUCTOR(name, Struct)                        \
  static void name(PyObject* capsule) {                 \
    struct Struct* s = content(capsule);                \
    if (s->release != NULL) WITHOUT_GIL(s->release(s)); \
    free(s);                                            \
  }

DESTRUCTOR(drop_schema, ArrowSchema)
DESTRUCTOR(drop_array, ArrowArray)  // which a device array starts with
DESTRUCTOR(drop_stream, ArrowArrayStream)
DESTRUCTOR(drop_device_stream, ArrowDeviceArrayStream)

// https://arrow.apache.org/docs/format/CDataInterface/PyCapsuleInterface.html
static const struct {
  const char* name;
  size_t size;
  PyCapsule_Destructor drop;
} kKinds[] = {
    {"arrow_schema", sizeof(struct ArrowSchema), drop_schema},
    {"arrow_array", sizeof(struct ArrowArray), drop_array},
    {"arrow_device_array", sizeof(struct ArrowDeviceArray), drop_array},
    {"arrow_array_stream", sizeof(struct ArrowArrayStream), drop_stream},
    {"arrow_device_array_stream", sizeof(struct ArrowDeviceArrayStream), drop_device_stream},
};

static PyObject* arrow(PyObject* Py_UNUSED(module), PyObject* name) {
  for (size_t i = 0; i < sizeof kKinds / sizeof *kKinds; i++) {
    if (PyUnicode_CompareWithASCIIString(name, kKinds[i].name) != 0) continue;
    void* s = calloc(1, kKinds[i].size);
    if (s == NULL) return PyErr_NoMemory();
    PyObject* capsule = PyCapsule_New(s, kKinds[i].name, kKinds[i].drop);
    if (capsule != NULL) return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(s));
    free(s);
    return NULL;
  }
  return PyErr_Format(PyExc_ValueError, "no capsule is named %R", name);
}

// DLPack's two kinds of tensor: https://dmlc.github.io/dlpack/latest/c_api.html.

struct DLTensor {
  uint64_t opaque[6];
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void* context;
  void (*deleter)(struct DLManagedTensorVersioned*);
  uint64_t flags;
  struct DLTensor tensor;
};

// For consumers from before version 1. Its context is a versioned one.
struct DLManagedTensor {
  struct DLTensor tensor;
  struct DLManagedTensorVersioned* context;
  void (*deleter)(struct DLManagedTensor*);
};

static void delete_unversioned(struct DLManagedTensor* managed) {
  managed->context->deleter(managed->context);
  free(managed);
}

// A consumer that takes the tensor renames its capsule.
static void drop_tensor(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    struct DLManagedTensorVersioned* managed = content(capsule);
    WITHOUT_GIL(managed->deleter(managed));
  } else if (PyCapsule_IsValid(capsule, "dltensor")) {
    struct DLManagedTensor* managed = content(capsule);
    WITHOUT_GIL(managed->deleter(managed));
  }
}

static PyObject* tensor(PyObject* Py_UNUSED(module), PyObject* arguments) {
  unsigned long long address;
  int versioned;
  if (!PyArg_ParseTuple(arguments, "Kp", &address, &versioned)) return NULL;
  struct DLManagedTensorVersioned* managed = (struct DLManagedTensorVersioned*)(uintptr_t)address;
  struct DLManagedTensor* unversioned = NULL;
  PyObject* capsule = NULL;
  if (versioned) {
    capsule = PyCapsule_New(managed, "dltensor_versioned", drop_tensor);
  } else if ((unversioned = malloc(sizeof *unversioned)) == NULL) {
    PyErr_NoMemory();
  } else {
    *unversioned = (struct DLManagedTensor){managed->tensor, managed, delete_unversioned};
    capsule = PyCapsule_New(unversioned, "dltensor", drop_tensor);
  }
  if (capsule == NULL) {
    free(unversioned);
    managed->deleter(managed);
  }
  return capsule;
}

static PyMethodDef methods[] = {
    {"arrow", arrow, METH_O, "Returns a capsule with a struct of zeros, and the struct's address."},
    {"tensor", tensor, METH_VARARGS, "Returns a capsule that takes over a versioned tensor."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_capsule",
                                    .m_methods = methods};

PyMODINIT_FUNC PyInit__capsule(void) { return PyModuleDef_Init(&module); }
