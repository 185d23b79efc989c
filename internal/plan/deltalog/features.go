package deltalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const mostReaderVersion = 3

// knownFeatures lists the reader features that are implemented here. See "Valid Feature Names in
// Table Features". The last line has features of writers, which some list among the readers'.
var knownFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantShredding",
	"appendOnly", "invariants", "checkConstraints", "generatedColumns", "changeDataFeed", "identityColumns", "domainMetadata", "rowTracking",
}

// catalogFeatures say that commits may be known only to a catalogue, so that the folder has an older version.
var catalogFeatures = []string{"catalogManaged", "catalogOwned", "coordinatedCommits", "managedCommit"}

func isAmong(features []string, name string) bool {
	return slices.ContainsFunc(features, func(feature string) bool {
		return strings.EqualFold(strings.TrimSuffix(feature, "-preview"), strings.TrimSuffix(name, "-preview"))
	})
}

// check refuses a table that a reader without some other feature would get wrong.
func (p *protocol) check(m *metadata) error {
	for _, feature := range slices.Concat(p.ReaderFeatures, p.WriterFeatures) {
		if isAmong(catalogFeatures, feature) && (slices.Contains(p.ReaderFeatures, feature) || hasCoordinator(m)) {
			return fmt.Errorf("its feature %q says that a catalogue manages its commits, so its folder may lack some: %w", feature, errors.ErrUnsupported)
		}
	}
	if p.MinReaderVersion < 1 || p.MinReaderVersion > mostReaderVersion {
		return fmt.Errorf("it needs reader version %d, where pqgpu has 1 to %d: %w", p.MinReaderVersion, mostReaderVersion, errors.ErrUnsupported)
	}
	for _, feature := range p.ReaderFeatures {
		if !isAmong(knownFeatures, feature) {
			return fmt.Errorf("it needs the reader feature %q, which pqgpu does not have: %w", feature, errors.ErrUnsupported)
		}
	}
	if provider := m.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return fmt.Errorf("its files are %q, and not Parquet: %w", provider, errors.ErrUnsupported)
	}
	return nil
}

func hasCoordinator(m *metadata) bool {
	for key := range m.Configuration {
		if strings.HasPrefix(key, "delta.coordinatedCommits.commitCoordinator") || strings.HasPrefix(key, "delta.managedCommit.commitOwner") {
			return true
		}
	}
	return false
}

// mappingMode returns "name", "id" or "none". See "Reader Requirements for Column Mapping".
func (p *protocol) mappingMode(m *metadata) (string, error) {
	switch mode := strings.ToLower(m.Configuration["delta.columnMapping.mode"]); {
	case mode == "" || p.MinReaderVersion != 2 && !isAmong(p.ReaderFeatures, "columnMapping"):
		return "none", nil
	case mode == "none" || mode == "name" || mode == "id":
		return mode, nil
	default:
		return "", fmt.Errorf("its column mapping has the mode %q: %w", mode, errors.ErrUnsupported)
	}
}
