//! The HTML export, stepped in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, read, run};

/// Presses the keys, or clicks the `#id`s, and returns what the page shows at first and after each.
fn browse(scratch: &Scratch, page: &str, anchor: &str, inputs: &[&str]) -> Vec<Value> {
    let driver = r##"<script>
        const seen = () => ({
            caption: document.getElementById("caption").textContent,
            headline: document.getElementById("headline").textContent,
            text: [...document.querySelectorAll("#text div")].map((line) => line.textContent),
            nodes: [...document.querySelectorAll("#graph .node")].map((node) => node.id),
            drawn: [...document.querySelectorAll("#graph text")].filter((text) => text.getBBox().width > 0)
                .map((text) => text.textContent),
            foreign: document.querySelectorAll("img, b").length + performance.getEntriesByType("resource").length,
        });
        const log = [seen()];
        for (const input of INPUTS) {
            if (input.startsWith("#")) document.querySelector(input).click();
            else document.body.dispatchEvent(new KeyboardEvent("keydown", { key: input, bubbles: true }));
            log.push(seen());
        }
        document.documentElement.textContent = "LOG=" + encodeURIComponent(JSON.stringify(log)).replaceAll("%", " ") + "=";
    </script>"##;
    let file = scratch.write("driven.html", read(page) + &driver.replace("INPUTS", &json!(inputs).to_string()));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    // SAFETY: geteuid has no preconditions. As root, Chromium starts only without its sandbox.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", scratch.path("profile"))).arg(format!("file://{file}{anchor}"));
    let dom = run(&mut chromium).expect(0);
    let escaped = dom.split_once("LOG=").unwrap().1.split_once('=').unwrap().0;
    let bytes = escaped
        .split(' ')
        .skip(1)
        .flat_map(|piece| [u8::from_str_radix(&piece[..2], 16).unwrap()].into_iter().chain(piece[2..].bytes()));
    serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap()
}

#[test]
fn the_page_steps_and_shows_what_the_command_line_shows() {
    let (scratch, trace) = (Scratch::new(), "tests/fixtures/arm-shift.dagtrace");
    let page = scratch.path("steps.html");
    dagscope(["show", trace, "--step", "14..30", "-o", &page]).expect(0);
    let inputs = ["ArrowRight", "ArrowLeft", "Home", "ArrowLeft", "#next", "End", "#steps :nth-child(4)", "n"];
    let log = browse(&scratch, &page, "#step-17", &inputs);
    assert_eq!(log.len(), 9);
    for (seen, step) in log.iter().zip(["17", "18", "17", "14", "14", "15", "30", "17", "18"]) {
        let text = dagscope(["show", trace, "--step", step, "--diff"]).expect(0);
        let lines: Vec<&str> = text.lines().collect();
        let caption = format!("{} · armv7-unknown-linux-gnueabihf", &lines[0][2..]);
        assert_eq!((&seen["caption"], &seen["headline"]), (&json!(caption), &json!(lines[1][2..])));
        assert_eq!(seen["text"], json!(lines[2..]));
        let svg = dagscope(["show", trace, "--step", step, "--diff", "--format", "svg"]).expect(0);
        let svg = roxmltree::Document::parse(&svg).unwrap();
        let nodes: Vec<&str> = svg.descendants().filter_map(|element| element.attribute("id")).collect();
        assert_eq!((&seen["nodes"], &seen["foreign"]), (&json!(nodes), &json!(0)));
    }
}

#[test]
fn names_stay_text_in_the_page() {
    let (scratch, name) = (Scratch::new(), "</script></title><b>&lt;<!--<img src=x>");
    let trace = read("tests/fixtures/arm-shift.dagtrace");
    let trace = [r#""offset""#, r#""shl""#, r#""arm-shift.ll""#].iter().fold(trace, |trace, old| {
        assert!(trace.contains(old), "{old}");
        trace.replace(old, &json!(name).to_string())
    });
    let (trace, page) = (scratch.write("named.dagtrace", trace), scratch.path("named.html"));
    dagscope(["show", &trace, "--step", "18", "-o", &page]).expect(0);
    let seen = &browse(&scratch, &page, "", &[])[0];
    assert!(
        ["caption", "headline", "text", "drawn"].iter().all(|part| seen[part].to_string().contains(name)),
        "{seen}"
    );
    assert_eq!(seen["foreign"], 0);
}
