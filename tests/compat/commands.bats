#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Scripts and dashboards that were written against the release keep working. What they may rely on
# is read from the release's own help, output and source.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

commands() {
	perfpin --help | awk '/^  [a-z]/ { print $1 }'
}

# Prints each command's flags in both spellings, and whether they take a value.
flags() {
	local command
	for command in $(commands); do
		echo "$command"
		perfpin "$command" --help | awk -v command="$command" '$1 ~ /^-/ {
			long = $1 ~ /^--/ ? 1 : 2
			value = index($0, $long " " $(long + 1)) && $(long + 1) ~ /^[A-Z:]+$/ ? " VALUE" : ""
			print command, $long value
			if (long == 2)
				print command, $1, $long value
		}'
	done
}

# choices COMMAND FLAG: the values that the release's help lists for a flag, as a|b or a,b.
choices() {
	release perfpin "$1" --help | grep -e " $2 " | grep -oE '[a-z]+([|,][a-z]+)+' | tr '|,' '  '
}

# json_shape COMMAND...: prints the path of each key, and then again with its type unless it is null.
json_shape() {
	"$@" >output.json
	jq -r 'paths as $path | ($path | map(if type == "number" then "[]" else "." + . end) | add) as $key |
		(select($path[-1] | type == "string") | $key), (getpath($path) | values | "\($key): \(type)")' output.json | sort -u
}

# Prints each metric's type, and its name with the names of its labels.
metrics_shape() {
	"$@" >metrics
	sed -E '/^# HELP/d; /^#/!{s/="([^"\\]|\\.)*"//g; s/ [^ ]*$//}' metrics |
		awk -F '[{,}]' '{ print $1; for (i = 2; i < NF; i++) print $1, "label", $i }' | sort -u
}

# A monitor with every kind of data, in a cgroup that names a unit, a pod and a container.
start_everything() {
	local pod=kubepods-pod11111111_2222_3333_4444_555555555555.slice
	today start_accounting -e page-faults -c 1 --counter context-switches --net --filter 'pid != 1'
	# The monitor is healthy only if the latest stacks had their tables.
	monitored faults 1
	today perfpin sync
	inside shop.service faults 20
	inside removed faults 20
	rmdir "$cgroup/removed"
	inside "kubepods.slice/$pod/cri-containerd-$(printf %064d 7).scope" faults 20
}

# Sets ${urls[release]} and ${urls[today]}.
serve_both() {
	declare -gA urls
	for version in release today; do
		"$version" start_server
		urls[$version]=$url
	done
}

# fetch PATH [CURL ARGUMENT...]: from the server of the version that is selected.
fetch() {
	curl --silent --show-error --noproxy '*' "${@:2}" "${urls[${LD_LIBRARY_PATH##*/}]}$1"
}

# Prints the status, the content type and the names of perfpin's own headers.
response() {
	fetch "$1" --output /dev/null --dump-header headers --write-out '%{http_code} %{content_type}\n'
	awk -F : 'tolower($1) ~ /^perfpin-/ && tolower($1) != "perfpin-warning" { print tolower($1) }' headers
}

# A route lists its parameters when it is given one that it does not know.
parameters() {
	fetch "$1?no-such-parameter=1" | sed -n 's/.* takes //p' | tr -s ', ' '\n'
}

@test "each command and flag is still there, with its letter and its value" {
	still_has flags
	contains "$(<release.lines)" "report -o, --output VALUE"
	contains "$(<release.lines)" "status --check"$'\n'
}

@test "each format and each key to group by is still accepted" {
	start_everything
	for flag in "report --format" "report --group-by" "stat --format"; do
		read -r command flag <<<"$flag"
		values=$(choices "$command" "$flag")
		for value in $values; do
			today perfpin "$command" "$flag" "$value" >output
			[[ -s output ]]
		done
	done
}

@test "each JSON key is still there, with its type" {
	start_everything
	today perfpin snapshot --comm faults -o a.snap
	groups=$(choices report --group-by | tr ' ' ,)
	for command in $(release flags | awk '$2 == "--json" && $1 !~ /^(doctor|events)$/ { print $1 }'); do
		still_has json_shape perfpin "$command" --json
	done
	still_has json_shape perfpin events --json clock
	still_has json_shape perfpin status --json -i a.snap
	still_has json_shape perfpin tail --json --lines
	still_has json_shape perfpin stat --json --interval 100ms --count 1
	still_has json_shape perfpin report -f json --lines --group-by "$groups"
	still_has json_shape perfpin report -f speedscope --lines
}

# Some appear only with a PMU, after a loss, on a faulty host or in a monitor of the whole host.
@test "each JSON key and metric in the release's source is still spelled out in today's" {
	literals() {
		grep -rhoE '"[A-Za-z_$]+"' --include='*.[ch]' "$(source_tree)/src"
	}
	written() {
		grep -rhE 'json|write_time\(|"perfpin_|struct formula\)' --include='*.c' "$(source_tree)/src" | grep -oE '"[a-z_$][A-Za-z_]*"'
	}
	equal "$(comm -23 <(release written | sort -u) <(today literals | sort -u))" ""
	contains "$(release written)" '"lost"'
}

@test "doctor keeps its keys and the names of its checks" {
	# It exits with 1 when it finds fault with the host, and prints its findings all the same.
	findings() {
		json_shape bash -c 'perfpin doctor --json; (($? <= 1))'
		jq -r '.checks[].name' output.json
	}
	still_has findings
}

@test "each route answers as it did, and takes the parameters that it took" {
	start_everything
	serve_both
	routes=$(grep -oE '"/[^"]*"' "$(release source_tree)/src/serve/routes.c" | tr -d '"')
	contains "$routes" /metrics
	for route in $routes; do
		still_has response "$route"
		[[ -z $(release parameters "$route") ]] || still_has parameters "$route"
	done
	contains "$(release parameters /profile)" group-by
	still_has json_shape fetch /api/monitors
	still_has json_shape fetch '/profile?format=json&step=1s&stacks=no'
}

@test "each metric keeps its name, type and labels" {
	start_everything
	serve_both
	still_has metrics_shape fetch /metrics
	contains "$(<release.lines)" "perfpin_samples_seen_total label monitor"
	still_has metrics_shape perfpin stat -f prometheus
}
