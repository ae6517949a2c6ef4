//! The benchmarks, which `benches/run` starts. Times are processor times.

mod cases;
mod growth;
mod huge;
mod latency;
mod launches;
mod measure;
mod shrinking;
mod views;
mod ways;

const SECTIONS: [(&str, fn()); 8] = [
    ("launches", launches::run),
    ("cases", cases::run),
    ("views", views::run),
    ("huge", huge::run),
    ("latency", latency::run),
    ("ways", ways::run),
    ("shrinking", shrinking::run),
    ("growth", growth::run),
];

fn main() {
    let arguments = std::env::args().skip(1);
    let wanted = Vec::from_iter(arguments.filter(|argument| argument != "--bench"));
    let names = SECTIONS.map(|(name, _)| name);
    for name in &wanted {
        assert!(
            names.contains(&name.as_str()),
            "`{name}` is not one of {names:?}"
        );
    }
    for (name, run) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run();
        }
    }
}
