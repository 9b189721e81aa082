# Runs a lab on the servers in the inventory's group `zfab`, which must have zfab installed.
#
#   ansible-playbook -i inventory.ini lab.yml                install the file, start or apply, check
#   ansible-playbook -i inventory.ini lab.yml --tags check   wait until the fabric is up
#   ansible-playbook -i inventory.ini lab.yml --tags stop
#
# docs/deployment.md lists the variables.
- name: Run a zfab lab
  hosts: zfab
  become: "{{ zfab_become | default(true) }}"
  gather_facts: false
  vars:
    program: "{{ zfab_program | default('/usr/local/bin/zfab') }}"
    directory: "{{ zfab_directory | default('/etc/zfab') }}"
    lab: "{{ zfab_lab | default(zfab_file | basename | splitext | first) }}"
    options: "{{ ['--node', zfab_node | default(inventory_hostname) | string] + zfab_options | default([]) }}"
    topology: "{{ directory }}/{{ lab }}.yaml"
    socket: /run/zfab/{{ lab }}.sock
    unit: zfab@{{ lab }}.service
    restart: "{{ zfab_restart | default(false) }}"

  tasks:
    - name: Check the lab's name
      tags: always
      ansible.builtin.assert:
        that: lab is match('[A-Za-z0-9_][A-Za-z0-9_.-]*\\Z')
        fail_msg: A lab's name has only ASCII letters, digits and _.- in it; set zfab_lab to one.
        quiet: true

    - name: See whether systemd runs
      tags: [start, stop]
      ansible.builtin.stat:
        path: /run/systemd/system
      register: systemd

    - name: Install the files
      tags: start
      # A file that one server refuses changes no node.
      any_errors_fatal: true
      block:
        - name: Make the directory
          ansible.builtin.file:
            path: "{{ directory }}"
            state: directory
            mode: "0755"

        - name: Install the keys that the file names
          loop: "{{ zfab_keys | default([]) }}"
          ansible.builtin.copy:
            src: "{{ item }}"
            dest: "{{ directory }}/"
            mode: "0600"
            force: "{{ restart | bool }}" # a running node keeps the key that it started with
          diff: false
          register: installed_keys

        - name: Ask a running node what it would change (zfab_restart=true restarts it instead)
          when: not restart | bool
          ansible.builtin.shell:
            cmd: >-
              if {{ program | quote }} show ports --socket {{ socket }} >/dev/null 2>&1;
              then cd {{ directory | quote }} &&
              {{ program | quote }} apply - --dry-run --socket {{ socket }}; fi
            stdin: "{{ lookup('file', zfab_file) }}"
          register: planned
          changed_when: false
          check_mode: false

        - name: Check and install the topology file
          ansible.builtin.copy:
            src: "{{ zfab_file }}"
            dest: "{{ topology }}"
            mode: "0600" # it may pin R-Keys
            validate: "{{ program | quote }} check %s"
          register: installed_topology

        - name: Install the node's name and options
          ansible.builtin.copy:
            content: |
              ZFAB_OPTIONS={{ options | map('quote') | join(' ') | quote }}
            dest: "{{ directory }}/{{ lab }}.env"
            mode: "0644"
          register: installed_options

        - name: Install the unit
          when: systemd.stat.exists
          ansible.builtin.copy:
            content: |
              {{ lookup('file', 'zfab@.service') | replace('/usr/local/bin/zfab', program)
                                                 | replace('/etc/zfab', directory) }}
            dest: /etc/systemd/system/zfab@.service
            mode: "0644"
          register: installed_unit

    - name: Start the node
      tags: start
      vars:
        outdated: >-
          {{ (restart | bool and (installed_topology is changed or installed_keys is changed))
             or installed_options is changed or installed_unit is changed }}
      block:
        - name: Start the unit
          when: systemd.stat.exists
          ansible.builtin.systemd:
            name: "{{ unit }}"
            state: "{{ 'restarted' if outdated else 'started' }}"
            enabled: true
            daemon_reload: "{{ installed_unit is changed }}"

        - name: Stop a node that runs with other files
          when: not systemd.stat.exists and outdated
          <<: &stop_without_systemd
            ansible.builtin.shell:
              cmd: >-
                if {{ program | quote }} show ports --socket {{ socket }} >/dev/null 2>&1;
                then {{ program | quote }} stop --socket {{ socket }} && echo stopped; fi
            register: stop
            changed_when: stop.stdout == 'stopped'

        - name: Run the node without systemd
          when: not systemd.stat.exists
          ansible.builtin.shell:
            cmd: >-
              {{ program | quote }} show ports --socket {{ socket }} >/dev/null 2>&1 ||
              { {{ program | quote }} run {{ topology | quote }} --detach --socket {{ socket }}
              {{ options | map('quote') | join(' ') }} && echo started; }
          register: run
          changed_when: run.stdout == 'started'

        - name: Apply the file to a node that kept running
          when: not outdated and planned.stdout | default('') != ''
          ansible.builtin.command:
            argv: ["{{ program }}", apply, "{{ topology }}", --socket, "{{ socket }}"]

    - name: Wait until the fabric is up
      tags: [start, check]
      ansible.builtin.command:
        argv: ["{{ program }}", wait, --socket, "{{ socket }}", --timeout, "{{ zfab_timeout | default(30) }}"]
      changed_when: false

    - name: Stop the node
      tags: [never, stop]
      block:
        - name: Stop the unit
          when: systemd.stat.exists
          ansible.builtin.systemd:
            name: "{{ unit }}"
            state: stopped
            enabled: false
          register: stopped_unit
          failed_when: stopped_unit is failed and 'Could not find' not in stopped_unit.msg

        - name: Stop the node without systemd
          when: not systemd.stat.exists
          <<: *stop_without_systemd
