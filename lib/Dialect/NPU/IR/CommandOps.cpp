//===- CommandOps.cpp - The command stream --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0
//
//===----------------------------------------------------------------------===//

#include "carina/Dialect/NPU/IR/Encoding.h"
#include "carina/Dialect/Utils/Constants.h"

#include "Syntax.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace carina;
using namespace carina::ethosu;
using namespace carina::npu;

//===----------------------------------------------------------------------===//
// ProgramOp
//===----------------------------------------------------------------------===//

static LogicalResult verifyOffsets(ProgramOp op, TypeRange tensors,
                                   ArrayRef<int64_t> offsets, BandAttr band) {
  if (tensors.size() != offsets.size())
    return op.emitOpError("must have an offset for each input and output");
  for (auto [type, offset] : llvm::zip_equal(tensors, offsets)) {
    int64_t bytes = band && band.getOffset() == offset ? band.getRing()
                                                       : *getTensorBytes(type);
    if (offset < 0 || offset % kAlignment ||
        offset > op.getArenaBytes() - bytes)
      return op.emitOpError() << "cannot have " << type << " at " << offset
                              << " in an arena of " << op.getArenaBytes();
  }
  return success();
}

LogicalResult ProgramOp::verifyRegions() {
  if (failed(verifyOffsets(*this, getOperandTypes(), getInputOffsets(),
                           nullptr)) ||
      failed(verifyOffsets(*this, getResultTypes(), getOutputOffsets(),
                           getBand(kSendsAttrName))))
    return failure();
  if (!hasData(getConstants()))
    return emitOpError("has no data for its constants");
  Block *body = getBody();
  if (!llvm::all_of(*body, llvm::IsaPred<IssueOp>))
    return emitOpError("may hold only 'npu.issue'");
  if (body->empty() ||
      !cast<IssueOp>(body->back()).getCommands().back().isStop())
    return emitOpError("must end with STOP");
  return verifyEncoding(*this);
}

//===----------------------------------------------------------------------===//
// IssueOp. A command is stored as its one or two words.
//===----------------------------------------------------------------------===//

static DenseI64ArrayAttr pack(MLIRContext *context,
                              ArrayRef<Command> commands) {
  SmallVector<int64_t, 64> packed;
  for (const Command &command : commands)
    packed.push_back(command.code | uint64_t(command.parameter) << 16 |
                     uint64_t(command.data) << 32);
  return DenseI64ArrayAttr::get(context, packed);
}

static Command unpack(uint64_t words) {
  return {uint16_t(words), uint16_t(words >> 16), uint32_t(words >> 32)};
}

/// Without a target, a code has the first name that an accelerator gives it.
static StringRef getName(const Accelerator *target, Command command) {
  for (const Accelerator *accelerator :
       target ? ArrayRef(target) : Accelerator::all())
    if (StringRef name = accelerator->getCommandName(command.code);
        !name.empty())
      return name;
  return {};
}

/// An operation is parsed before it is in a module, and so without a target.
static std::optional<uint16_t> getCode(StringRef name) {
  for (const Accelerator *accelerator : Accelerator::all())
    if (std::optional<uint16_t> code = accelerator->getCommandCode(name))
      return code;
  return std::nullopt;
}

void IssueOp::build(OpBuilder &builder, OperationState &state,
                    ArrayRef<Command> commands) {
  build(builder, state, pack(builder.getContext(), commands));
}

SmallVector<Command> IssueOp::getCommands() {
  return llvm::to_vector(llvm::map_range(getPacked(), unpack));
}

void IssueOp::setCommands(ArrayRef<Command> commands) {
  setPackedAttr(pack(getContext(), commands));
}

LogicalResult IssueOp::verify() {
  SmallVector<Command> commands = getCommands();
  const Accelerator *target = findAccelerator(*this);
  for (const Command &command : commands)
    if (getName(target, command).empty() || (command.data && !command.isLong()))
      return emitOpError("holds words that are no command");
  auto isAction = [](Command command) { return !command.isRegister(); };
  if (llvm::count_if(commands, isAction) != 1 || !isAction(commands.back()))
    return emitOpError("must be register writes and then one other command");
  return success();
}

ParseResult npu::parseCommands(OpAsmParser &parser, DenseI64ArrayAttr &packed) {
  SmallVector<Command> commands;
  auto parseCommand = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    std::optional<uint16_t> code = getCode(name);
    if (!code)
      return parser.emitError(loc) << "unknown command '" << name << "'";
    Command &command = commands.emplace_back(Command{*code});
    if (!command.isLong())
      return parser.parseInteger(command.parameter);
    if (parser.parseInteger(command.data))
      return failure();
    if (failed(parser.parseOptionalLSquare()))
      return success();
    return failure(parser.parseInteger(command.parameter) ||
                   parser.parseRSquare());
  };
  if (parser.parseCommaSeparatedList(parseCommand))
    return failure();
  packed = pack(parser.getContext(), commands);
  return success();
}

void npu::printCommands(OpAsmPrinter &printer, Operation *op,
                        DenseI64ArrayAttr packed) {
  const Accelerator *target = findAccelerator(op);
  llvm::interleaveComma(packed.asArrayRef(), printer, [&](int64_t words) {
    Command command = unpack(words);
    printer << getName(target, command) << " = ";
    if (!command.isLong()) {
      printer << command.parameter;
      return;
    }
    printer << command.data;
    if (command.parameter)
      printer << " [" << command.parameter << "]";
  });
}
