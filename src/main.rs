fn main() -> std::process::ExitCode {
    stridefuzz::cli::main(stridefuzz::builtin::attach)
}
