title: "Few-shot NER on the SEE-Few benchmark"
description: >
  Trains and scores a `see_few` pipeline on the K-shot splits of Yang, Zhang and Zhou (2022).
  Any variable can be set on the command line, after the project's folder:
  `spacy project run all . --vars.dataset weibo`.

vars:
  # conll03, restaurant, wiki or weibo. Its language, labels and seed threshold follow from it.
  dataset: "conll03"
  # 5, 10 or 20 examples per label, and which of the paper's splits, from 0 to 4.
  shots: 5
  split: 0
  # default or paper.
  config: "default"
  # Where the data sets are downloaded to. Name a copy of your own to work without a network.
  data: "assets/corpora/see-few"
  # The number of a CUDA device, or -1 for the CPU.
  gpu_id: -1
  # What `benchmark` runs. The whole grid needs a GPU: on a CPU, narrow it.
  grid:
    datasets: "conll03 restaurant wiki weibo"
    shots: "5 10 20"
    splits: "0 1 2 3 4"
    models: "default paper tagger stock-transformer stock-cnn"
  # How many test sentences `speed` times.
  limit: 1000
  # Unlabelled text for `distill`, and how many layers its student has.
  raw: "assets/corpora/raw.txt"
  layers: 12
  # How `augment` rewrites: ept, melm or swap.
  method: "ept"
  # What the `ept` workflow runs, on the full corpora that docs/benchmarks.md lists.
  ept:
    corpora: "assets/corpora"
    tasks: "conll within across mixed"
    arms: "gold swap melm ept"
    measures: "paper equal"
    seeds: "0 1 2"
  # The version of the wheel that `package` makes.
  version: "0.1.0"
  name: "${vars.dataset}-${vars.shots}-${vars.split}-${vars.config}"

directories: ["corpus", "training", "metrics"]

# An archive, since a git asset cannot be pinned to a commit.
assets:
  - dest: "assets/corpora/see-few.zip"
    url: "https://codeload.github.com/unveiled-the-red-hat/SEE-Few/zip/7275a8955938d979b8b9b55f47f6f69974aff8c7"
    description: >
      The authors' splits and test sets of CoNLL-2003, MIT-Restaurant, WikiGold and Weibo.
      The terms of those four corpora apply.

workflows:
  all: ["fetch", "convert", "train", "evaluate"]
  benchmark: ["fetch", "grid", "report"]
  speed: ["fetch", "convert", "train", "time"]
  package: ["fetch", "convert", "train", "evaluate", "wheel"]
  student: ["fetch", "convert", "train", "distill", "export"]
  ept: ["ept-grid"]

# In a list, an item that is a variable alone comes first, or interpolation joins it to the last.
commands:
  - name: "fetch"
    help: "Download and unpack the four data sets, unless vars.data already holds them."
    script:
      - "python -m benchmarks.fetch '${vars.data}'"
    outputs:
      - "${vars.data}"

  - name: "convert"
    help: "Convert a split to .spacy files, and fill in the config for it."
    script:
      - "python -m benchmarks.prepare '${vars.data}' ${vars.dataset} ${vars.shots} ${vars.split} ${vars.config} corpus/${vars.name}"
    deps:
      - "${vars.data}"
      - "spacy_seefew/configs"
    outputs:
      - "corpus/${vars.name}"

  - name: "train"
    help: "Train a pipeline on the split with `spacy train`."
    script:
      - "python -m spacy train corpus/${vars.name}/config.cfg --output training/${vars.name} --gpu-id ${vars.gpu_id}"
    deps:
      - "corpus/${vars.name}"
      - "assets/descriptions"
    outputs:
      - "training/${vars.name}"

  - name: "evaluate"
    help: "Score the trained pipeline on the test set."
    script:
      - "python -m benchmarks.score training/${vars.name} corpus/${vars.name}/test.spacy metrics/${vars.name}.json --gpu-id ${vars.gpu_id}"
    deps:
      - "training/${vars.name}"
      - "corpus/${vars.name}/test.spacy"
    outputs:
      - "metrics/${vars.name}.json"

  - name: "wheel"
    help: "Make a wheel of the trained pipeline, with its labels and test scores in the metadata."
    script:
      - "python -m benchmarks.package training/${vars.name} metrics/${vars.name}.json packages/${vars.name} --version ${vars.version}"
    deps:
      - "training/${vars.name}"
      - "metrics/${vars.name}.json"
    outputs:
      - "packages/${vars.name}"

  - name: "distill"
    help: "Train a student on what the trained pipeline finds in vars.raw."
    script:
      - "python -m spacy_seefew distill training/${vars.name}/model-best '${vars.raw}' --train corpus/${vars.name}/train.spacy --layers ${vars.layers} --output training/${vars.name}-student --gpu-id ${vars.gpu_id}"
    deps:
      - "${vars.raw}"
      - "training/${vars.name}"
    outputs:
      - "training/${vars.name}-student"

  - name: "export"
    help: "Write an int8 copy of the student, for ONNX Runtime."
    script:
      - "python -m spacy_seefew export training/${vars.name}-student --texts '${vars.raw}' --output training/${vars.name}-student-int8"
    deps:
      - "training/${vars.name}-student"
    outputs:
      - "training/${vars.name}-student-int8"

  - name: "augment"
    help: "Write new examples for the split, by vars.method."
    script:
      - "python -m spacy_seefew augment corpus/${vars.name}/train.spacy corpus/${vars.name}-${vars.method}.spacy --method ${vars.method} --labels assets/descriptions/${vars.dataset}.json --gpu-id ${vars.gpu_id}"
    deps:
      - "corpus/${vars.name}"
    outputs:
      - "corpus/${vars.name}-${vars.method}.spacy"

  - name: "ept-grid"
    help: "Run the augmentation experiments of vars.ept, and print their table. It resumes."
    script:
      - "python -m benchmarks.ept.run --corpora '${vars.ept.corpora}' --tasks ${vars.ept.tasks} --arms ${vars.ept.arms} --measures ${vars.ept.measures} --seeds ${vars.ept.seeds} --gpu-id ${vars.gpu_id}"
    outputs:
      - "metrics/ept"
    no_skip: true

  - name: "grid"
    help: "Train and score every cell of vars.grid. It resumes where it was interrupted."
    script:
      - "python -m benchmarks.grid --data '${vars.data}' --datasets ${vars.grid.datasets} --shots ${vars.grid.shots} --splits ${vars.grid.splits} --models ${vars.grid.models} --results metrics/benchmark --gpu-id ${vars.gpu_id}"
    deps:
      - "${vars.data}"
    outputs:
      - "metrics/benchmark"

  - name: "report"
    help: "Write the grid's tables, with the published figures beside them, and plot F1 against K."
    script:
      - "python -m benchmarks.report metrics/benchmark --output metrics"
    deps:
      - "metrics/benchmark"
    outputs:
      - "metrics/report.md"
      - "metrics/f1.png"

  - name: "time"
    help: "Measure the trained pipeline's words per second, beside stock spaCy's."
    script:
      - "python -m benchmarks.speed training/${vars.name} --data '${vars.data}' --dataset ${vars.dataset} --limit ${vars.limit} --output metrics/${vars.name}-speed.md --gpu-id ${vars.gpu_id}"
    deps:
      - "${vars.data}"
      - "training/${vars.name}"
    outputs:
      - "metrics/${vars.name}-speed.md"
    no_skip: true
