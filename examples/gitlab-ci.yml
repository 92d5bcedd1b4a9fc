# The gate for merge requests. Add it to .gitlab-ci.yml.
# Commit dist/acuvo.mjs as .gitlab/acuvo.mjs, and merge that first: the job takes it from the base, so a merge request
# cannot swap it. A label `acuvo-waive:KIND` counts from the next pipeline on.
# The job's container is the boundary, unless it has a bubblewrap that works.
acuvo-verify:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - npm ci --ignore-scripts
    - |
      # The first is set only where the pipeline runs on the merged result.
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      git cat-file -e "$base" 2>/dev/null || git fetch --quiet --depth=1 origin "$base"
      gate="$(mktemp -d)/acuvo.mjs"
      git show "$base:.gitlab/acuvo.mjs" > "$gate"
      waivers="$(echo "$CI_MERGE_REQUEST_LABELS" | tr , '\n' | sed -n 's/^acuvo-waive: *\([a-z-]*\)$/--waive=\1/p')"
      status=0
      node "$gate" verify --base "$base" --html acuvo-report.html $waivers || status=$?
      # Exit 3 means that nothing differs from the base.
      [ "$status" -eq 3 ] || exit "$status"
  artifacts:
    when: always
    expose_as: Acuvo report
    paths: [acuvo-report.html]
