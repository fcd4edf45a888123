<?xml version="1.0" encoding="UTF-8"?>
<!-- generator: {{ generator }} -->
<testsuites name="Fathomline">
{% for suite in suites %}
  {% set report = suite.report %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.tests|length }}"
    {%- for attribute, status in [["failures", "failure"], ["errors", "error"], ["skipped", "skipped"]] %} {{ attribute }}="{{ suite.tests|selectattr("status", "eq", status)|list|length }}"
    {%- endfor %} time="{{ report.seconds|round(3) }}">
    <properties>
      <property name="verdict" value="{{ report.verdict }}"/>
      <property name="engine" value="{{ report.subject.engine }}"/>
      <property name="fingerprint" value="{{ report.subject.fingerprint }}"/>
      <property name="command" value="{{ report.command }}"/>
    </properties>
  {% for test in suite.tests %}
    <testcase classname="{{ report.subject.name }}: {{ test.group }}" name="{{ test.name }}"{% if test.line %} file="{{ report.subject.name }}" line="{{ test.line }}"{% endif %}>
    {% if test.status != "passed" %}
      <{{ test.status }} message="{{ test.message }}">{% for line in test.lines %}{{ line }}&#10;{% endfor %}</{{ test.status }}>
    {% elif test.message %}
      <system-out>{{ test.message }}</system-out>
    {% endif %}
    </testcase>
  {% endfor %}
  </testsuite>
{% endfor %}
</testsuites>
