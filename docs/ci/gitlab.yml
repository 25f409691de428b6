agent-tests:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  script:
    - cargo install --locked --git "$AGENT_TESTS_REPOSITORY" cargo-agent-tests
    - >-
      cargo agent-tests check --workspace --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --junit target/junit.xml --cobertura target/cobertura.xml --html target/agent-tests.html
  coverage: '/[\d.]+% of lines run/'
  artifacts:
    when: always
    paths: [target/agent-tests.html]
    reports:
      junit: target/junit.xml
      coverage_report:
        coverage_format: cobertura
        path: target/cobertura.xml
