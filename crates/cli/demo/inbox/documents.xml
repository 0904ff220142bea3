<?xml version="1.0" encoding="UTF-8"?>
<documents>
  <document number="PID-001">
    <title>Cooling water supply</title>
    <revision>C</revision>
  </document>
  <document number="PID-002">
    <title>Cooling water users &amp; return</title>
    <revision>B</revision>
  </document>
</documents>
