import json

from history import earlier_ratios, fall


def save(folder, number, commit, ratio, dirty=False):
    row = {"name": "race", "extra_info": {"ratio": ratio, "noise": 0.01, "ours_s": 1}}
    run = {"commit_info": {"id": commit, "dirty": dirty}, "benchmarks": [row]}
    (folder / "machine").mkdir(exist_ok=True)
    (folder / "machine" / f"{number}.json").write_text(json.dumps(run))


def test_a_fall_beyond_the_noise_from_the_nearest_clean_commit_is_caught(tmp_path):
    for run in [(1, "parent", 20), (2, "grandparent", 5), (3, "head", 3, True), (4, "other", 99)]:
        save(tmp_path, *run)
    before = earlier_ratios(tmp_path, ["head", "parent", "grandparent"])["race"]
    slower = {"ratio": 16, "noise": 0.01, "ours_s": 1.25}
    assert "from 20.0 at parent to 16.0" in fall(before, slower)
    for excuse in ({"ratio": 19}, {"noise": 0.1}, {"ours_s": 0.9}):
        assert fall(before, slower | excuse) is None
