"""How soon the planner's page follows a change and shows an answer, on a warm `corrpower serve`."""

import statistics
import tempfile
from pathlib import Path

from tests.support.alone import Alone
from tests.support.browser import Browser

QUESTIONS = [
    "tests=pearson",
    "tests=spearman",
    "tests=spearman&x_kind=sum&y_kind=likert",
    "tests=spearman&question=r&x_kind=likert",
    "tests=spearman&question=power",
]
# Each run has its own seed and r, so that nothing is stored. The clock is the browser's.
TIMED = """
const [run, done] = arguments, byId = id => document.getElementById(id);
async function until(condition) {
  const start = performance.now();
  while (!condition()) await new Promise(resolve => setTimeout(resolve, 5));
  return (performance.now() - start) / 1000;
}
const before = byId("outcome").dataset.address;
byId("r").value = 0.3 + run / 1000, byId("seed").value = run;
byId("r").dispatchEvent(new Event("input", {bubbles: true}));
until(() => byId("outcome").dataset.address !== before).then(async picture => {
  byId("calculate").click();
  done([picture, await until(() => byId("outcome").dataset.state === "done")]);
});
"""


def main():
    with Alone(Path(tempfile.mkdtemp())) as server, Browser() as browser:
        browser.set_script_timeout(300)
        for first, load in ((1, "idle"), (11, "beside the Karch study")):
            if load != "idle":
                server.client.submit("karch")
            for question in QUESTIONS:
                browser.get(f"{server.url}/?{question}")
                runs = [browser.execute_async_script(TIMED, first + run) for run in range(6)]
                picture, answer = map(statistics.median, zip(*runs[1:], strict=True))
                print(f"{load}, {question}: picture {picture:.2f} s, answer {answer:.2f} s")


if __name__ == "__main__":
    main()
