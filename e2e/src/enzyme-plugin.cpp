// A pass plugin that joins the optimiser where Enzyme's does, and hands the module to the program ENZYME names.
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

static cl::opt<bool> cleans_up("enzyme-postopt", cl::init(true));

static void clear(Module &module) {
  module.dropAllReferences();
  while (!module.empty()) module.begin()->eraseFromParent();
  while (!module.global_empty()) module.global_begin()->eraseFromParent();
  while (!module.named_metadata_empty()) module.named_metadata_begin()->eraseFromParent();
}

struct Differentiate : PassInfoMixin<Differentiate> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    if (none_of(module, [](Function &f) { return f.getName().contains("__enzyme_") && !f.use_empty() && f.empty(); }))
      return PreservedAnalyses::all();
    SmallString<128> input, output;
    int file;
    sys::fs::createTemporaryFile("in", "ll", file, input);
    sys::fs::createTemporaryFile("out", "ll", output);
    FileRemover removers[] = {FileRemover(input), FileRemover(output)};
    raw_fd_ostream(file, true) << module;
    StringRef command[] = {ENZYME, cleans_up ? "-enzyme-postopt=1" : "-enzyme-postopt=0"};
    if (sys::ExecuteAndWait(ENZYME, command, std::nullopt, {StringRef(input), StringRef(output), std::nullopt})) {
      module.getContext().emitError("the plugin's Enzyme failed");
      return PreservedAnalyses::all();
    }
    analyses.clear();
    clear(module);
    module.getContext().setDiscardValueNames(false);
    SMDiagnostic problem;
    Linker::linkModules(module, parseIRFile(output, problem, module.getContext()));
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "differentiate", "1", [](PassBuilder &builder) {
            builder.registerOptimizerEarlyEPCallback([](ModulePassManager &passes, auto...) { passes.addPass(Differentiate()); });
          }};
}
