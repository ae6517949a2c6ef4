fn main() -> std::process::ExitCode {
    stridefuzz::cli::main(llvm::attach)
}
