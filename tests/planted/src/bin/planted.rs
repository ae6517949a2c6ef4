fn main() -> std::process::ExitCode {
    stridefuzz::cli::main(stridefuzz_planted::attach_named)
}
