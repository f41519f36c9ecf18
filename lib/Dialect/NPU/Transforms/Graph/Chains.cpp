//===- Chains.cpp - Joins passes into chains ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//
//
// A chain saves the traffic of what it hands on, and an operation's latency.
// Only neighbours are joined, so no tensor lives longer.
//
//===----------------------------------------------------------------------===//

#include "Chains.h"

#include "carina/Dialect/NPU/Analysis/Aliasing.h"
#include "carina/Dialect/NPU/IR/FormCosts.h"
#include "carina/Dialect/NPU/IR/Fusion.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace carina::ethosu;
using namespace carina::npu;

/// The estimates have all data in SRAM, and leave out the memory that it saves.
constexpr double kMaxSlowdown = 1.1;

/// The pass that runs right after `pass`, or null.
static PassOp getNextPass(PassOp pass) {
  Operation *op = pass->getNextNode();
  while (isa<arith::ConstantOp>(op))
    op = op->getNextNode();
  return dyn_cast<PassOp>(op);
}

/// Whether `next` had better start anew than follow `members`: all members run
/// at the pace that the widest elements set.
static bool slowsChain(ArrayRef<Fusion> members, const Fusion &next,
                       const FormCosts &costs) {
  const Fusion &head = members.front();
  if (!isElementwise(head.kind) || getElementBits(head.inputs.front().source) ==
                                       getElementBits(next.getResult()))
    return false;
  Fusion chain = head;
  llvm::append_range(chain.links, members.drop_front());
  double apart =
      costs.estimate(chain.getKernel()) + costs.estimate(next.getKernel());
  chain.links.push_back(next);
  return costs.estimate(chain.getKernel()) > kMaxSlowdown * apart;
}

/// The longest chain from `head`. It has one member if there is none. No pass
/// may write the state that it reads, which `updates` has for each next value.
static SmallVector<PassOp, 4> findChain(PassOp head, const FormCosts &costs,
                                        const DenseMap<Value, Value> &updates) {
  SmallVector<PassOp, 4> members{head};
  SmallVector<Fusion, 4> fusions{getFusion(head)};
  auto isMember = [&](Operation *op) {
    return llvm::is_contained(members, op);
  };
  int64_t maps = std::ssize(fusions.front().getMapOrder());
  size_t length = 1;
  while (PassOp next = getNextPass(members.back())) {
    const Fusion &fusion = fusions.emplace_back(getFusion(next));
    Value state = updates.lookup(next);
    if (!fusion.links.empty() ||
        (state && llvm::any_of(state.getUsers(), isMember)))
      break;
    int64_t chained = 0;
    bool readsAsWritten = true;
    for (auto [operand, input] :
         llvm::zip_equal(next.getInputs(), fusion.inputs)) {
      auto *writer = llvm::find(members, operand.getDefiningOp());
      if (writer == members.end())
        continue;
      ++chained;
      // A buffer is not known to hold only the bits of its type.
      readsAsWritten &=
          fusions[writer - members.begin()].outputStage.getIsUnsigned() ==
          fusion.inputStage.getIsUnsigned();
      readsAsWritten &= input.access.isAllOf(fusions.front().getOutputShape());
    }
    maps += std::ssize(fusion.getMapOrder()) - chained;
    if (!chained || !readsAsWritten ||
        findChainFault(llvm::to_vector<4>(llvm::make_pointer_range(fusions)),
                       maps) ||
        slowsChain(ArrayRef(fusions).drop_back(), fusion, costs))
      break;
    members.push_back(next);
    if (llvm::all_of(llvm::drop_end(members), [&](PassOp member) {
          return llvm::all_of(member->getUsers(), isMember);
        }))
      length = members.size();
  }
  members.truncate(length);
  return members;
}

static PassOp join(RewriterBase &rewriter, ArrayRef<PassOp> members) {
  PassOp last = members.back();
  rewriter.setInsertionPoint(last);
  auto pass = PassOp::create(rewriter, members.front()->getLoc(),
                             last->getResultTypes(), ValueRange());
  Block *body = rewriter.createBlock(&pass.getRegion());
  IRMapping mapping;
  for (PassOp member : members) {
    for (auto [operand, argument] : llvm::zip_equal(
             member.getInputs(), member.getBody()->getArguments())) {
      Value source = mapping.lookupOrNull(operand);
      if (!source) {
        pass.getInputsMutable().append(operand);
        source = body->addArgument(operand.getType(), argument.getLoc());
      }
      mapping.map(argument, source);
    }
    for (Operation &op : member.getBody()->without_terminator())
      rewriter.clone(op, mapping);
    Value result = mapping.lookup(member.getBody()->back().getOperand(0));
    if (member == last)
      YieldOp::create(rewriter, last.getLoc(), result);
    else
      mapping.map(
          member.getResult(),
          ChainOp::create(rewriter, member.getLoc(), result.getType(), result));
  }
  rewriter.replaceAllOpUsesWith(last, pass);
  for (PassOp member : llvm::reverse(members))
    rewriter.eraseOp(member);
  return pass;
}

void carina::npu::formChains(RewriterBase &rewriter, Block &body) {
  FormCosts costs(body.getParentOp());
  auto updates = getStateUpdates(cast<func::FuncOp>(body.getParentOp()));
  for (Operation *op = &body.front(); op; op = op->getNextNode()) {
    auto head = dyn_cast<PassOp>(op);
    if (!head || !head.getOps<ChainOp>().empty())
      continue;
    if (SmallVector<PassOp, 4> members = findChain(head, costs, updates);
        members.size() > 1) {
      updates.erase(members.back());
      op = join(rewriter, members);
    }
  }
}
