<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-trajscope-bundle">
    <comment>Sealed bundle of agent runs</comment>
    <sub-class-of type="application/zip"/>
    <icon name="trajscope"/>
    <glob pattern="*.trajbundle"/>
  </mime-type>
  <mime-type type="application/x-trajscope-case">
    <comment>trajscope case</comment>
    <sub-class-of type="application/json"/>
    <icon name="trajscope"/>
    <glob pattern="*.trajcase"/>
  </mime-type>
</mime-info>
