//! Text from a kernel, a file's name or a list of known findings stays text.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{OVERFLOW, Project};

const MARKUP: &str = "<img src=x> [a](b) ``` | {0} ]]> &amp; ##[error]";
const CONTROLS: &str = "\x1b[2J\x07\u{9b}\u{202e}\u{ffff}";

#[test]
fn no_format_takes_a_users_text_for_its_own() {
    let project = Project::new("<b>#?%41 [k]");
    project.edit("rowsum.cu", |text| {
        let line = format!("s += x[base + j]; // {MARKUP}{CONTROLS}");
        text.replace("s += x[base + j];", &line)
    });
    let name = format!("\n::error::{MARKUP}{CONTROLS}\r\n# .case");
    project.write_case(&name, OVERFLOW);
    let missing = format!("gone\n  ::warning::{MARKUP}{CONTROLS}");
    let run = project.run(&["replay", &name, &missing]);
    assert_eq!(run.json["findings"][0]["case"], name, "{:#?}", run.output);

    let log = format!("{}{}", run.output.stdout, run.output.stderr);
    for text in [&log, &run.junit, &run.markdown, &run.html] {
        assert!(!text.contains(|c| c == '\r' || "\x1b\x07\u{9b}\u{202e}\u{ffff}".contains(c)));
    }
    let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
    assert_eq!(log.lines().find(|line| is_command(line)), None);

    assert_eq!(run.count("failure"), 1);
    assert!(run.tests().iter().any(|(name, _)| name.contains(MARKUP)));

    let result = &run.sarif["results"][0];
    let place = &result["locations"][0]["physicalLocation"]["artifactLocation"];
    assert_eq!(place["uri"], "%3Cb%3E%23%3F%2541%20%5Bk%5D/rowsum.cu");
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"\[a\](b) ``` | {{0}}"), "{message}");

    let (mut text, mut headings) = (String::new(), 0);
    for event in Parser::new_ext(&run.markdown, Options::all()) {
        match event {
            Event::Text(piece) => text += &piece,
            Event::Start(Tag::Heading { .. }) => headings += 1,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?} in {}", run.markdown)
            }
            _ => {}
        }
    }
    assert_eq!(headings, 2, "{}", run.markdown);
    assert!(
        text.matches("<img src=x> [a](b) ``` | {0} ]]> &amp;")
            .count()
            >= 4
    );

    assert!(!run.html.contains("<img") && run.html.contains("&lt;img src=x&gt;"));
}

#[test]
fn a_tables_name_stays_text() {
    let project = Project::new("gpu");
    let name = r#"["a|b\n::error::*c* <i> www.example.org \u001b[2J"]"#;
    project.edit("rowsum.toml", |text| {
        text.replace("[rowsum]", &format!("{name}\nentry = \"rowsum\""))
    });
    let run = project.run(&["fuzz", "rowsum.toml", "--cases=1", "--seed=1"]);
    let log = &run.output.stderr;
    assert!(!log.contains("\n::") && !log.contains('\x1b'), "{log:?}");

    let events = Parser::new_ext(&run.markdown, Options::all());
    let row = events.skip_while(|event| *event != Event::Start(Tag::TableRow));
    let cell = row.skip(2).map_while(|event| match event {
        Event::Text(text) => Some(text.to_string()),
        _ => None,
    });
    let shown = r"a|b\n::error::*c* <i> www.example.org \u{1b}[2J";
    assert_eq!(String::from_iter(cell), shown);
    assert!(!run.html.contains("<i> www"));
}

#[test]
fn the_page_copies_no_file_but_source() {
    let project = Project::new("gpu");
    project.write("credentials", &"a secret\n".repeat(20));
    project.edit("ptx/rowsum.ptx", |text| {
        text.replace("examples/rowsum.cu", "credentials")
    });
    project.write_case("good.case", "R=2, L=3, S=4");
    let page = project.run(&["replay", "good.case"]).html;
    assert!(page.contains("credentials") && !page.contains("a secret"));
}
