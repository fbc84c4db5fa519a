import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandits import InputError, make_env, run
from bandits.envs import table as table_module
from bandits.tables.spelling import to_number

CLEAN = "size,colour,price,Class\n1.5,red,1200,van\n2.25,blue,950,bus\n,green,30,van\n4,,15000,None\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, name="t.csv", **settings):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_env("table", **{"path": path, "label": "Class", "scaling": "none"} | settings)


def assert_clean(env):
    # size, price, size's gap, then colour: empty, blue, green, red.
    assert env.contexts.tolist() == [
        [1.5, 1200, 0, 0, 0, 0, 1],
        [2.25, 950, 0, 0, 1, 0, 0],
        [2.25, 30, 1, 0, 0, 1, 0],
        [4, 15000, 0, 1, 0, 0, 0],
    ]
    assert [env.problem.actions.values[arm] for arm in env.answers] == ["van", "bus", "van", "None"]


VARIANTS = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "european thousands": EUROPEAN.replace("1200", "1.200").replace("15000", "15.000,00 €"),
    "thousands": CLEAN.replace("1200", '"$1,200"').replace("15000", "15 000"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "title": 'Vehicles by Class\n"May, 2020",Class,,\n\n' + CLEAN,
    "excel hint": "sep=;\n" + EUROPEAN,
    "header case": CLEAN.replace("Class", "CLASS").replace("red", "Red"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\n,green", "\nsize,colour,price,Class\n,green"),
    "gaps spelt out": CLEAN.replace("\n,green", "\n-,green").replace("4,,", "4,N/A,"),
    "index column": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "dates": "".join(f"{f'{n} Jan 2020' if n else 'day'},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "unlabelled row": CLEAN + "7,pink,1,\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(tmp_path, variant):
    assert_clean(read(tmp_path, VARIANTS[variant]))


def test_one_text_in_many_spellings_is_one_category(tmp_path):
    content = "x,Class\nZ\u00fcrich,a\nZu\u0308rich,b\nZ\u00dcRICH.,a\n\uff3a\u00fcrich,b\nBern,a\n"
    assert read(tmp_path, content).contexts[:, 0].tolist() == [1, 1, 1, 1, 0]


def test_a_file_without_a_header(tmp_path):
    headless = CLEAN.partition("\n")[2]
    assert_clean(read(tmp_path, headless, header=False, label=4))
    for content, label in ((headless, "van"), ("a,b,c\n30,64,1\n31,3,2\n", 3)):
        with pytest.raises(InputError, match="Unknown column"):
            read(tmp_path, content, label=label)


@pytest.mark.parametrize(
    ("labels", "settings", "arms"),
    [
        ("10 9 NA 2", {}, "2 9 10"),
        ("none 5% 10%", {}, "10% 5% none"),
        ("male NA female", {}, "female male"),
        ("EU NA", {"categorical": ["Class"]}, "EU NA"),
        ("1234567890123456789 1234567890123456788", {}, "1234567890123456788 1234567890123456789"),
    ],
)
def test_which_labels_are_arms(tmp_path, labels, settings, arms):
    content = "x,Class\n" + "".join(f"{n % 2},{label}\n" for n, label in enumerate(labels.split()))
    assert read(tmp_path, content, **settings).problem.actions.values == arms.split()


@pytest.mark.parametrize(
    ("name", "number"), [("n", lambda n: n + n // 40), ("PassengerId", lambda n: 37 * n % 101), ("", lambda n: 3 * n)]
)
def test_ids_never_give_the_label_away(tmp_path, name, number):
    content = rows(lambda n: f"{number(n)},{n % 5},{'' if n == 7 else n // 50}", header=f"{name},x,Class")
    assert read(tmp_path, content).problem.n_features == 1


def test_other_containers(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(VARIANTS["tabs"].encode()), "t.tsv.gz"))
    assert_clean(read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16"))
    frame = pd.read_csv(tmp_path / "t.csv", encoding="utf-16", keep_default_na=False, na_values="")
    assert_clean(read(tmp_path, frame.to_parquet(), "t.parquet"))


def rows(line, count=100, header="x,Class"):
    return header + "\n" + "".join(line(n) + "\n" for n in range(count))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Class", "Klass"), "Unknown column 'Class'. Did you mean 'Klass'"),
        (CLEAN.replace("colour", "Class"), "2 columns are named"),
        (CLEAN.replace("950", "95o"), r"'95o' in row 2 \(line 3\), but is mostly numbers"),
        (CLEAN.replace("950", "inf"), "row 2 .* finite"),
        (CLEAN.replace("2.25", '"2,25"'), "mix decimal marks"),
        (CLEAN.replace("bus", "Van"), "env.ignore_case"),
        (CLEAN.replace("bus", "bus,extra"), "row 2 .* more cells"),
        (CLEAN + "Total,,17180,4\n", "row of totals"),
        (CLEAN.replace("red", "röd").encode("cp1252"), "env.encoding"),
        ("x;Class\n1.200;a\n950;b\n", "env.decimal"),
        ('x,Class\n"1,200",a\n950,b\n', "env.decimal"),
        ("x,Class\n1 kg,a\n2 kg,b\n3 kg,a\n", "units, as in '1 kg'"),
        ("x,Class\n1 year,a\n7 years,b\n10+ years,a\n", "units"),
        (rows(lambda n: f"{n if n % 3 == 0 else 'unknown'},{n % 2}"), "'unknown' in row 2"),
        ("30,64,1\n31,3,2\n33,58,1\n", "env.header=false"),
        ("x,Class\n1,1.1\n2,1.10\n", "env.ignore_case"),
        ("x,Class\n", "no rows"),
        ("", "no header"),
        (rows(lambda n: f"user{n},{n % 2}"), r"looks like an ID.*env.ignore=\[x\]"),
        (rows(lambda n: f"{n % 7},same"), "single value"),
        (rows(lambda n: f"{n % 7},{n // 3}", 9_000), "3,000 different values"),
        (rows(lambda n: f"{n % 7},{n % 2}", 3_000) + '"1,5",1\n', "row 3001 .* env.decimal"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_table_that_cannot_fit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("bandits.memory._total", lambda: 16 * 4 * 7 - 1)
    with pytest.raises(InputError, match=r"With 7 features .* 4 rows needs"):
        read(tmp_path, CLEAN)


def test_options_settle_what_is_ambiguous(tmp_path):
    assert read(tmp_path, "x;Class\n1.200;a\n950;b\n", decimal="comma").contexts.tolist() == [[1200], [950]]
    assert read(tmp_path, CLEAN.replace("bus", "Van"), ignore_case=True).problem.actions.values == ["None", "van"]
    assert read(tmp_path, CLEAN, features=["price"], categorical=["price"]).problem.n_features == 4
    assert read(tmp_path, CLEAN, ignore=["colour", "size"]).contexts[:, 0].tolist() == [1200, 950, 30, 15000]
    with pytest.raises(InputError, match="give the answer away"):
        read(tmp_path, CLEAN, features=["Class"])


@given(st.integers(-(10**11), 10**11))
def test_any_amount_reads_back_in_either_convention(cents):
    text = f"{cents / 100:,.2f}"
    assert to_number(text, ".") == to_number(text.translate(str.maketrans(",.", ".,")), ",") == cents / 100


def test_constant_duplicate_and_counting_columns(tmp_path):
    content = rows(lambda n: f"{n},0.1,{n % 5},{n % 5},{n // 50}", header="id,same,x,x,Class")
    env = read(tmp_path, content, scaling="standard")
    assert (
        env.description
        == "t.csv: 100 rows; 2 numeric and 0 text columns, leaving out id (row numbers), same (constant);"
        " 2 arms (0, 1)"
    )
    assert env.contexts.std(axis=0) == pytest.approx([1, 1])
    assert len(run(env, "linucb")) == 100


def test_reward_columns_in_the_files_order(tmp_path):
    env = read(tmp_path, "x,a,b\n1,5,7.5\n3,-2,-4\n", label=None, rewards=["a", "b"], shuffle=False)
    frame = run(env, "uniform")
    assert frame["best_action"].tolist() == ["b", "a"]
    assert (frame["reward"] + frame["regret"]).tolist() == [7.5, -2]


def test_a_file_is_read_once_until_it_changes(tmp_path, monkeypatch):
    calls, original = [], table_module.read_sheet
    monkeypatch.setattr(table_module, "read_sheet", lambda *given: calls.append(1) or original(*given))
    read(tmp_path, CLEAN)
    orders = {
        tuple(
            run(make_env("table", path=tmp_path / "t.csv", label="Class", scaling="none"), "uniform", seed=n)[
                "best_action"
            ]
        )
        for n in range(9)
    }
    assert len(calls) == 1
    assert len(orders) > 1
    assert np.isin(31, read(tmp_path, CLEAN.replace("30", "31")).contexts)
