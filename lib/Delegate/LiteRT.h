//===- LiteRT.h - What the delegate uses of LiteRT's C interface -*- C++
//-*-===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// No package of LiteRT has its headers. These structures have the layouts of
// TfLiteTensor and its like, from TensorFlow 2.14 on.
//
//===----------------------------------------------------------------------===//

#ifndef CARINA_LIB_DELEGATE_LITERT_H
#define CARINA_LIB_DELEGATE_LITERT_H

#include <cstddef>
#include <cstdint>
#include <span>

namespace carina::litert {

enum Status : int { kOk, kError };

struct IntArray {
  std::span<const int> get() const {
    return {&size + 1, static_cast<size_t>(size)};
  }

  /// The elements follow.
  int size;
};

enum AllocationType : int { kReadOnly = 1 };

struct Context;
struct Delegate;

struct Tensor {
  int type;
  uint8_t *data;
  IntArray *dimensions;
  float scale;
  int32_t zeroPoint;
  AllocationType allocationType;
  size_t bytes;
  const void *allocation;
  const char *name;
  Delegate *delegate;
  int bufferHandle;
  bool isStale, isVariable;
  struct {
    int type;
    void *parameters;
  } quantization;
  void *sparsity;
  const IntArray *signature;
};

struct Node {
  IntArray *inputs, *outputs, *intermediates, *temporaries;
  void *userData, *builtinData;
  const uint8_t *customOptions;
  int customOptionsBytes;
  Delegate *delegate;
  /// Such nodes keep their order when LiteRT regroups a graph.
  bool hasSideEffects;
};

struct Registration {
  void *(*init)(Context *, const char *, size_t);
  void (*free)(Context *, void *);
  Status (*prepare)(Context *, Node *);
  Status (*invoke)(Context *, Node *);
  void *profilingString;
  int32_t builtinCode;
  const char *customName;
  int version;
  void *external, *asyncKernel;
  uint64_t inPlaceOperator;
};

struct Delegate {
  static constexpr int64_t kAllowsDynamicTensors = 1;

  void *data;
  Status (*prepare)(Context *, Delegate *);
  void *copyFromHandle, *copyToHandle, *freeHandle;
  int64_t flags;
  void *opaqueBuilder;
};

struct Context {
  size_t numTensors;
  Status (*getExecutionPlan)(Context *, IntArray **);
  Tensor *tensors;
  void *implementation, *resizeTensor;
  void (*reportError)(Context *, const char *, ...);
  void *addTensors;
  Status (*getNode)(Context *, int, Node **, Registration **);
  Status (*replaceNodes)(Context *, Registration, const IntArray *, Delegate *);
  int threads;
  void *getExternalContext, *setExternalContext;
  bool allowsHalves;
  /// From the profiler to `GetEvalTensor`.
  void *unused[9];
  Status (*getMetadata)(const Context *, const char *, const char **, size_t *);
  Status (*acquireSubgraph)(Context *, int, Context **);
  Status (*releaseSubgraph)(Context *, int);
};

} // namespace carina::litert

#endif // CARINA_LIB_DELEGATE_LITERT_H
