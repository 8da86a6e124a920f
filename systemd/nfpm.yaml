# package.sh fills dist/root and the variables.
name: flyball
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: misc
priority: optional
maintainer: Flyball project
license: Apache-2.0
description: |-
  Edge controller that lets a plant trust a learned policy
  It runs a frozen policy behind a hard-constraint projector and watchdogs,
  and keeps a signed log from which each run can be audited.
contents:
  - { src: dist/root/usr/bin/*, dst: /usr/bin/ }
  - { src: dist/root/usr/lib/, dst: /usr/lib/ }
  - { src: dist/root/usr/share/, dst: /usr/share/ }
scripts:
  postinstall: systemd/installed.sh
  preremove: systemd/removing.sh
