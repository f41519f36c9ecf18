//===- Programs.cpp - A package's programs on one device ------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "Programs.h"

#include <algorithm>
#include <set>

using namespace carina;
using namespace carina::runtime;

ProgramIds runtime::getProgramIds(const clpkg::Plan &plan) {
  ProgramIds ids;
  std::set<uint32_t> seen;
  for (const clpkg::Launch *launch : *plan.launches())
    if (seen.insert(launch->program()).second)
      ids.push_back(launch->program());
  return ids;
}

Programs::Programs(const clpkg::Index &index, const Context &context,
                   std::optional<KernelCache> cache, Log log)
    : index(index), context(context), cache(std::move(cache)),
      log(std::move(log)), bundleOf(index.programs()->size()),
      hasMissed(bundleOf.size()) {
  for (const clpkg::Binary *binary : *index.binaries())
    if (binary->device()->string_view() == context.device.name &&
        binary->driver()->string_view() == context.device.driver)
      shipped.push_back(binary);
  if (shipped.empty() && index.binaries()->size() != 0) {
    const clpkg::Binary &other = *index.binaries()->Get(0);
    note("the package's binaries are for another device or driver: '",
         other.device()->string_view(), "' with '",
         other.driver()->string_view(), "'");
  }
}

CacheKey Programs::getKey(uint32_t id) const {
  const clpkg::Program &program = *index.programs()->Get(id);
  return {program.source()->string_view(), program.options()->string_view(),
          context.device.name, context.device.driver};
}

std::string Programs::describe(uint32_t id) const {
  for (const clpkg::Plan *plan : *index.plans())
    for (const clpkg::Launch *launch : *plan->launches())
      if (launch->program() == id)
        return concatenate("kernel '", launch->kernel()->string_view(), "'");
  return concatenate("program ", id);
}

ProgramIds Programs::getMembers(const Bundle &bundle) const {
  ProgramIds members;
  for (uint32_t id = 0; id < bundleOf.size(); ++id)
    if (bundleOf[id] == &bundle)
      members.push_back(id);
  return members;
}

// Loading

Result<Owned<cl_program>> Programs::createFromBinary(std::string_view binary,
                                                     uint32_t id) const {
  const auto *data = reinterpret_cast<const unsigned char *>(binary.data());
  size_t bytes = binary.size();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(api().clCreateProgramWithBinary(
      context.handle.get(), 1, &context.device.id, &bytes, &data, nullptr,
      &status));
  if (status == CL_SUCCESS)
    status = api().clBuildProgram(program.get(), 1, &context.device.id,
                                  index.programs()->Get(id)->options()->c_str(),
                                  nullptr, nullptr);
  if (auto failure = check(status, "load its binary"))
    return *failure;
  return program;
}

bool Programs::loadShipped(uint32_t id) {
  auto found = std::ranges::find_if(shipped, [&](const clpkg::Binary *binary) {
    return std::count(binary->programs()->begin(), binary->programs()->end(),
                      id) != 0;
  });
  if (found == shipped.end())
    return false;
  const clpkg::Binary &binary = **found;
  shipped.erase(found);
  auto program =
      createFromBinary({reinterpret_cast<const char *>(binary.data()->data()),
                        binary.data()->size()},
                       id);
  if (!program) {
    note(describe(id), " is shipped in the package, but the driver ",
         program.getFailure().message);
    return false;
  }
  Bundle &bundle = bundles.emplace_back(Bundle{std::move(*program)});
  for (uint32_t member : *binary.programs())
    if (!bundleOf[member]) {
      bundleOf[member] = &bundle;
      ++numShipped;
    }
  return true;
}

MaybeFailure Programs::loadCached(uint32_t id) {
  if (!cache)
    return Failure::because("the cache is turned off");
  auto name = cache->find(getKey(id));
  if (!name) {
    // The search for a better reason is too slow to do for nobody.
    auto reason =
        log && !hasMissed[id] ? cache->explainMiss(getKey(id)) : std::nullopt;
    return reason ? Failure{*reason} : name.getFailure();
  }
  auto loaded = std::ranges::find(bundles, *name, &Bundle::cachedAs);
  if (loaded == bundles.end()) {
    auto binary = cache->load(*name);
    auto program = binary ? createFromBinary(*binary, id) : binary.getFailure();
    if (!program)
      return program.getFailure();
    loaded = bundles.insert(bundles.end(), {std::move(*program), *name});
  }
  bundleOf[id] = &*loaded;
  ++numFromCache;
  return std::nullopt;
}

bool Programs::load(uint32_t id) {
  if (bundleOf[id] || loadShipped(id))
    return true;
  MaybeFailure miss = loadCached(id);
  if (miss && !hasMissed[id]) {
    note("cache miss for ", describe(id), ": ", miss->message);
    hasMissed[id] = true;
  }
  return !miss;
}

ProgramIds Programs::loadAll(const ProgramIds &ids) {
  ProgramIds missing;
  for (uint32_t id : ids)
    if (!load(id))
      missing.push_back(id);
  return missing;
}

// Building

MaybeFailure Programs::buildTogether(const ProgramIds &ids) {
  std::string source;
  std::set<std::string_view> seen;
  for (uint32_t id : ids)
    if (std::string_view text = getKey(id).source; seen.insert(text).second)
      source.append(text).append("\n");

  const char *text = source.c_str();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(api().clCreateProgramWithSource(
      context.handle.get(), 1, &text, nullptr, &status));
  if (status == CL_SUCCESS)
    status = api().clBuildProgram(
        program.get(), 1, &context.device.id,
        index.programs()->Get(ids.front())->options()->c_str(), nullptr,
        nullptr);
  if (auto failure = check(status, "build ", describe(ids.front()))) {
    if (program)
      failure->message +=
          "\n" + queryString(api().clGetProgramBuildInfo, program.get(),
                             context.device.id, CL_PROGRAM_BUILD_LOG);
    return failure;
  }

  auto count = query<size_t>(api().clGetProgramInfo, program.get(),
                             CL_PROGRAM_NUM_KERNELS);
  note("built ", count, count == 1 ? " kernel" : " kernels", " from source");
  numKernelsBuilt += count;
  bundles.push_back({.program = std::move(program), .needsSaving = true});
  for (uint32_t id : ids)
    bundleOf[id] = &bundles.back();
  return std::nullopt;
}

MaybeFailure Programs::build(ProgramIds ids) {
  while (!ids.empty()) {
    std::string_view options = getKey(ids.front()).options;
    auto hasOptions = [&](uint32_t id) {
      return getKey(id).options == options;
    };
    ProgramIds group;
    std::ranges::copy_if(ids, std::back_inserter(group), hasOptions);
    std::erase_if(ids, hasOptions);

    if (group.size() > 1) {
      if (!buildTogether(group))
        continue;
      note(group.size(), " programs do not build as one; trying them apart");
    }
    for (uint32_t id : group)
      if (auto failure = buildTogether({id}))
        return failure;
  }
  return std::nullopt;
}

// Saving

static Result<std::string> getBinary(cl_program program, cl_device_id device) {
  // A caller's context may have further devices, and a program lists them all.
  size_t count =
      query<cl_uint>(api().clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  std::vector<cl_device_id> devices(count);
  std::vector<size_t> sizes(count);
  std::vector<char *> places(count);
  auto fetch = [&]<typename T>(cl_program_info what, std::vector<T> &list) {
    return api().clGetProgramInfo(program, what, count * sizeof(T),
                                  static_cast<void *>(list.data()), nullptr);
  };
  fetch(CL_PROGRAM_DEVICES, devices);
  fetch(CL_PROGRAM_BINARY_SIZES, sizes);
  size_t own = std::ranges::find(devices, device) - devices.begin();
  if (own == count || sizes[own] == 0)
    return Failure::because("the driver gives no binary");
  std::string binary(sizes[own], 0);
  places[own] = binary.data();
  if (auto failure = check(fetch(CL_PROGRAM_BINARIES, places), "get a binary"))
    return *failure;
  return binary;
}

bool Programs::canSave() const {
  if (!cache)
    return false;
  MaybeFailure failure = cache->prepareToStore();
  if (failure)
    note("kernels will not be cached: ", failure->message);
  return !failure;
}

bool Programs::save(const ProgramIds &ids) {
  bool wereAny = false;
  for (uint32_t id : ids) {
    Bundle *bundle = bundleOf[id];
    if (!bundle || !std::exchange(bundle->needsSaving, false))
      continue;
    wereAny = true;
    // Getting a binary can take as long as building it.
    if (!canSave())
      continue;
    std::vector<CacheKey> keys;
    for (uint32_t member : getMembers(*bundle))
      keys.push_back(getKey(member));
    auto binary = getBinary(bundle->program.get(), context.device.id);
    if (MaybeFailure failure =
            binary ? cache->store(keys, *binary) : binary.getFailure())
      note(describe(id), " is not cached: ", failure->message);
  }
  return wereAny;
}

MaybeFailure Programs::exportBinaries(const ProgramIds &ids,
                                      const BinaryCallback &callback) const {
  std::set<const Bundle *> seen;
  for (uint32_t id : ids) {
    if (!seen.insert(bundleOf[id]).second)
      continue;
    auto binary = getBinary(get(id), context.device.id);
    if (!binary)
      return binary.getFailure();
    callback(getMembers(*bundleOf[id]), *binary);
  }
  return std::nullopt;
}
