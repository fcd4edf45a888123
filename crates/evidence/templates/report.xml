<?xml version="1.0" encoding="UTF-8"?>
<!-- generator: {{ generator }} -->
<testsuites name="Fathomline">
{% for suite in suites %}
  {% set report = suite.report %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.tests|length }}"
    {%- for attribute, result in [["failures", "failure"], ["errors", "error"], ["skipped", "skipped"]] %} {{ attribute }}="{{ suite.tests|selectattr("result", "eq", result)|list|length }}"
    {%- endfor %} time="{{ report.seconds|round(3) }}">
    <properties>
      <property name="verdict" value="{{ report.verdict }}"/>
      <property name="engine" value="{{ report.subject.engine }}"/>
      <property name="fingerprint" value="{{ report.subject.fingerprint }}"/>
      <property name="command" value="{{ report.command }}"/>
    {% for name, lines in [["assumption", report.assumptions], ["invariant", report.invariants]] %}
    {% for line in lines %}
      <property name="{{ name }} {{ loop.index }}" value="{{ line }}"/>
    {% endfor %}
    {% endfor %}
    {% for link in (report.system.links if report.system else []) %}
      <property name="link {{ loop.index }}" value="{{ link["from"] }} {{ link.says }} {{ link.to }}"/>
    {% endfor %}
    </properties>
  {% for test in suite.tests %}
    <testcase classname="{{ report.subject.name }}: {{ test.group }}" name="{{ test.name }}"{% if test.line %} file="{{ test.file }}" line="{{ test.line }}"{% endif %}>
    {% if test.result != "passed" %}
      <{{ test.result }} message="{{ test.message }}">{% for line in test.lines %}{{ line }}&#10;{% endfor %}</{{ test.result }}>
    {% elif test.message %}
      <system-out>{{ test.message }}</system-out>
    {% endif %}
    </testcase>
  {% endfor %}
  </testsuite>
{% endfor %}
</testsuites>
