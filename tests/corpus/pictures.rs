//! Real graphs are drawn clear, and hold still.

use std::sync::Mutex;

use dagscope::internal::{Point, Scene, SceneCache, View};

use crate::common::{Scratch, command, run};
use crate::stillness::{Stillness, load};
use crate::{clearness, manifest};

#[test]
fn every_change_is_drawn_clear_and_moves_few_untouched_nodes() {
    let total = Mutex::new(Stillness::default());
    manifest::check_each(|case| {
        let scratch = Scratch::new();
        let trace = scratch.path("case.dagtrace");
        run(command().args(["record", &case.path, "--llc", "llc-22", "-o", &trace, "--"]).args(&case.llc_flags))
            .expect(0);
        let mut faults = Vec::new();
        let stillness = Stillness::of(&load(&trace), |step, scene| {
            faults.extend(clearness::fault(scene).map(|fault| format!("step {step}: {fault}")));
        });
        *total.lock().unwrap() += stillness;
        faults.into_iter().next().map_or(Ok(()), Err)
    });
    let total = total.into_inner().unwrap();
    println!("{total}");
    assert!(total.mean() < 0.005 && total.mean_of_changing() < 0.025 && total.share_of_nodes() < 0.004, "{total}");
    assert!(total.share_in_place() > 0.81, "{total}");
}

#[test]
fn the_judge_finds_each_kind_of_fault() {
    let scene = SceneCache::default()
        .scene(&load("tests/fixtures/arm-shift.dagtrace"), &View::of_step(Default::default()), None, None)
        .unwrap();
    let spoilt = |spoil: fn(&mut Scene)| {
        let mut scene = Scene::clone(&scene);
        spoil(&mut scene);
        clearness::fault(&scene).unwrap_or_default()
    };
    assert_eq!(spoilt(|_| ()), "");
    assert!(spoilt(|scene| scene.nodes[1].rect = scene.nodes[0].rect).contains("overlap"));
    assert!(spoilt(|scene| scene.nodes[0].texts[0].at.x -= 500.0).contains("clipped"));
    let through = |scene: &mut Scene| {
        scene.edges[0].route = [-900.0, 900.0].map(|by| scene.nodes[0].rect.centre().moved(Point::new(by, by))).into();
    };
    assert!(spoilt(through).contains("passes through"));
}
