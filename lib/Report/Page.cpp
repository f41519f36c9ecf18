//===- Page.cpp - Reports as one HTML file --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// The page gets its data as JSON, and its script puts each name in as text.
//
//===----------------------------------------------------------------------===//

#include "carina/Report/Page.h"

#include "carina/Report/PackageReport.h"
#include "carina/Support/Locale.h"
#include "carina/Support/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace carina;
namespace json = llvm::json;

static constexpr llvm::StringLiteral kPage =
#include "carina/Report/Page.inc"
    ;

static std::string fill(json::Object data) {
  ScopedCLocale locale;
  // Without any '<', no name can end the script or start a comment.
  std::string text = llvm::formatv("{0}", json::Value(std::move(data)));
  auto [before, after] = kPage.split("DATA");
  return (before + llvm::join(llvm::split(text, '<'), "\\u003c") + after).str();
}

std::string carina::writePage(llvm::ArrayRef<Analysis> analyses) {
  json::Array files;
  for (const Analysis &analysis : analyses) {
    json::Object file = analysis.toJson();
    std::string summary;
    llvm::raw_string_ostream os(summary);
    analysis.report.printSummary(os);
    json::Array timeline;
    for (auto [op, layer] : llvm::zip_equal(analysis.report.estimate.operations,
                                            analysis.profile.operationLayers))
      timeline.push_back(json::Array{
          std::llround(op.start), std::llround(op.end),
          layer < 0 ? -1 : int64_t(analysis.layerRows[layer]), op.summary});
    file["title"] = toUtf8(analysis.title);
    file["summary"] = toUtf8(summary);
    file["timeline"] = std::move(timeline);
    files.push_back(std::move(file));
  }
  return fill(json::Object{{"files", std::move(files)}});
}

std::string carina::writePage(const Package &package, llvm::StringRef title,
                              json::Value profile) {
  std::string summary;
  llvm::raw_string_ostream os(summary);
  printPackageSummary(package, os);
  json::Array plans;
  for (const PackagePlan &plan : package.plans) {
    json::Array launches;
    for (const PackageLaunch &launch : plan.launches)
      launches.push_back(json::Object{{"operator", toUtf8(launch.operatorName)},
                                      {"kernel", toUtf8(launch.kernel)},
                                      {"global", launch.globalSize},
                                      {"local", launch.localSize},
                                      {"products", launch.products}});
    plans.push_back(json::Object{
        {"name",
         toUtf8(llvm::formatv(
                    "{0}, {1} {2}", EnumNameDeviceClass(plan.deviceClass),
                    EnumNameTier(plan.tier), llvm::join(plan.extensions, " "))
                    .str() +
                (package.functions.empty()
                     ? ""
                     : " for " + package.functions[plan.function].name))},
        {"arena_bytes", plan.arenaBytes},
        {"launches", std::move(launches)}});
  }
  return fill(
      json::Object{{"package", json::Object{{"title", toUtf8(title)},
                                            {"summary", toUtf8(summary)},
                                            {"plans", std::move(plans)},
                                            {"profile", std::move(profile)}}}});
}
